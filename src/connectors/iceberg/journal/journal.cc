#include "connectors/iceberg/journal/journal.h"

#include <ranges>

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "base/random_id.h"
#include "connectors/iceberg/catalog/metadata_change.h"
#include "connectors/iceberg/format/avro.h"
#include "formats/number.h"
#include "model/heartbeat.h"
#include "model/sink.h"

namespace logwake::iceberg {
namespace {

namespace fs = std::filesystem;

constexpr auto format_version = "1";

constexpr auto format_property = "logwake.format";
constexpr auto owner_property = "logwake.owner";
constexpr auto lock_file_property = "logwake.presence";
constexpr auto time_property = "logwake.committed-at";
constexpr auto pending_property = "logwake.pending";
constexpr std::string_view entry_prefix = "logwake.entry.";

std::string entry_property(std::string_view key) { return fmt::format("{}{}", entry_prefix, key); }

std::string checkpoint_property(const TableName& table) {
  return fmt::format("logwake.checkpoint.{}.{}", folder_name(table.space), folder_name(table.name));
}

// Its value is the number of the edit's commit, a space, and the edit's file.
std::string held_property(const TableName& table) {
  return fmt::format("logwake.held.{}.{}", folder_name(table.space), folder_name(table.name));
}

std::pair<std::string, std::string> commit_and_file(const std::string& held) {
  return absl::StrSplit(held, absl::MaxSplits(' ', 1));
}

// What makes `found` equal to `expected` again, in the properties that only the pipeline's owner sets.
EntryChanges corrections(const Entries& found, const Entries& expected) {
  EntryChanges properties;
  for (const auto& name : found | std::views::keys) {
    if (!expected.contains(name)) properties[name] = std::nullopt;
  }
  for (const auto& [name, value] : expected) {
    if (const auto same = found.find(name); same == found.end() || same->second != value)
      properties[name] = value;
  }
  std::erase_if(properties, [](const auto& each) {
    return !each.first.starts_with("logwake.") || each.first.starts_with(entry_property(request_prefix));
  });
  return properties;
}

// Some stores take only the kinds of file that a table can have.
const nlohmann::json& attachment_schema() {
  static const auto schema = nlohmann::json::parse(
      R"({"type": "record", "name": "attachment", "fields": [{"name": "bytes", "type": "bytes", "field-id": 1}]})");
  return schema;
}

std::string attachment(std::string bytes) {
  avro::Writer writer{attachment_schema()};
  writer.add({{"bytes", literal_json(std::move(bytes))}});
  return writer.finish({});
}

// Empty if the file is missing or damaged.
std::string read_attachment(Storage& storage, const std::string& file) {
  std::string bytes;
  try {
    avro::read(storage.read(file), attachment_schema(),
               [&](const nlohmann::json& record) { bytes = bytes_of(record.at("bytes")); });
  } catch (const MissingFile&) {
    return {};
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    return {};
  }
  return bytes;
}

std::string time_now() { return std::to_string(unix_milliseconds()); }

// The heartbeat is a file, since a commit to the catalog every few seconds would cost far more.
std::string heartbeat_file(const Metadata& journal) {
  return fmt::format("{}/data/heartbeat-{}-{}.avro", journal.location, journal.last_sequence, journal.uuid);
}

}  // namespace

Entries table_defaults() {
  return {{"write.metadata.delete-after-commit.enabled", "true"},
          {"write.metadata.previous-versions-max", "20"},
          {"write.parquet.compression-codec", "zstd"}};
}

TableName Journal::name_for(const std::string& pipeline) {
  return {.space = "logwake_pipelines", .name = folder_name(pipeline)};
}

bool Journal::is_journal(const Metadata& table) { return !table.property(format_property).empty(); }

std::optional<Journal> Journal::load(Catalog& catalog, const std::string& pipeline) {
  auto table = catalog.load(name_for(pipeline), SnapshotScope::refs);
  if (!table) return std::nullopt;
  return Journal{catalog, std::move(*table)};
}

Journal::Journal(Catalog& catalog, Table table) : catalog_{&catalog}, table_{std::move(table)} {
  if (const auto format = property(format_property); format != format_version) {
    throw Error{Remedy::intervene,
                fmt::format("{} has the format '{}', and this Logwake reads format {}", table_.name.text(),
                            format, format_version),
                "use the version of Logwake that wrote it, or give the pipeline another name"};
  }
}

Journal Journal::claim(Catalog& catalog, const Options& options, const std::string& pipeline,
                       const PipelineClaim& claim) {
  if (claim.predecessor.empty() && !load(catalog, pipeline)) {
    auto properties = table_defaults();
    properties[format_property] = format_version;
    catalog.create(name_for(pipeline), {{{.id = 1, .name = "unused"}}}, 2, properties);
  }
  for (int conflicts = 0; conflicts < max_conflicts; ++conflicts) {
    auto table = catalog.reload(name_for(pipeline));
    if (!table) throw taken_over(pipeline);
    Journal journal{catalog, std::move(*table)};
    const auto owner = journal.property(owner_property);
    if (!claim.may_take_from(owner)) throw taken_over(pipeline);
    try {
      if (journal.begin_epoch(options, claim.process)) return journal;
    } catch (const Error& error) {
      // A new pipeline's first write is where wrongly configured storage shows, and no retry fixes that.
      throw owner.empty() ? Error{Remedy::intervene, error.what(), error.fix()} : error;
    }
  }
  throw too_many_conflicts(name_for(pipeline));
}

bool Journal::begin_epoch(const Options& options, const std::string& owner) {
  const Table old = table_;
  const auto folder = local_folder(options, id());
  make_folder(folder);
  fs::permissions(folder, fs::perms::owner_all);  // The index holds keys.
  const auto lock_file = folder / ("presence-" + random_id());
  lock_file_.emplace(lock_file, O_RDONLY | O_CREAT).lock(LOCK_EX);

  const NewSnapshot new_snapshot = next_snapshot(*old.metadata);
  const auto list =
      fmt::format("{}/metadata/snap-{}-0-{}.avro", old.metadata->location, new_snapshot.id, id());
  old.storage->write(list, write_manifest_list({}, new_snapshot).bytes);
  MetadataChange change{*old.metadata};
  change.add_snapshot(new_snapshot, list, 0, {{"operation", "append"}});
  if (new_snapshot.parent) change.remove_snapshots({*new_snapshot.parent});
  change.set_properties({{owner_property, owner}, {lock_file_property, lock_file}});
  const auto claimed = catalog_->commit(old, change);
  if (!claimed) return false;

  table_ = *claimed;
  if (const Snapshot* last = old.metadata->current()) old.storage->remove(last->manifest_list);
  old.storage->remove(heartbeat_file(*old.metadata));
  if (const auto last = folder / fs::path{old.metadata->property(lock_file_property)}.filename();
      last.has_filename())
    fs::remove(last);
  return true;
}

bool Journal::has_pending() const { return !property(pending_property).empty(); }

// On the owner's machine, its lock file tells at once. Elsewhere only the heartbeat can tell.
bool Journal::is_running(const std::string& heartbeat) const {
  const fs::path lock_file = property(lock_file_property);
  if (std::error_code hidden; fs::is_regular_file(lock_file, hidden)) {
    if (const auto file = File::open_existing(lock_file, O_RDONLY)) return !file->lock(LOCK_SH | LOCK_NB);
  }
  return number::parse<std::int64_t>(heartbeat) >
         absl::ToUnixMillis(absl::Now() - absl::FromChrono(heartbeat_timeout));
}

StoredProgress Journal::progress() const {
  StoredProgress stored{.owner = property(owner_property),
                        .heartbeat = read_attachment(*table_.storage, heartbeat_file(*table_.metadata))};
  stored.running = is_running(stored.heartbeat);
  for (const auto& [name, value] : table_.metadata->properties) {
    std::string_view key = name;
    if (absl::ConsumePrefix(&key, entry_prefix) && !key.starts_with(request_prefix))
      stored.entries.emplace(key, value);
  }
  return stored;
}

std::optional<Checkpoint> Journal::checkpoint(const TableName& table) const {
  const auto text = property(checkpoint_property(table));
  return text.empty() ? std::nullopt : std::optional{Checkpoint::parse(text)};
}

EntryChanges Journal::changed_checkpoints(const Checkpoints& checkpoints) const {
  EntryChanges properties;
  for (const auto& [table, checkpoint] : checkpoints) {
    const auto name = checkpoint_property(table);
    if (auto text = checkpoint.text(); text != property(name)) properties[name] = std::move(text);
  }
  return properties;
}

std::vector<Edit> Journal::pending() const {
  const auto file = property(pending_property);
  return file.empty() ? std::vector<Edit>{} : unpack_edits(read_attachment(*table_.storage, file), file);
}

void Journal::commit(WriteContext& context, const EntryChanges& progress, std::span<const Edit> edits,
                     const Checkpoints& checkpoints) {
  EntryChanges properties = changed_checkpoints(checkpoints);
  // The time makes even an empty commit reach the catalog, so an idle process learns that it was replaced.
  properties[time_property] = time_now();
  // A journal that was put back must not give out a number that a table has had, or that table would skip it.
  auto last = commits();
  for (const auto& checkpoint : checkpoints | std::views::values) last = std::max(last, checkpoint.commit);
  std::vector<std::string> served;
  for (const auto& [key, value] : progress) {
    properties[entry_property(key)] = value;
    if (key.starts_with(request_prefix)) served.push_back(property(entry_property(key)));
  }
  if (!edits.empty()) {
    const auto file = context.new_file(*table_.metadata, "data", "-edits.avro");
    table_.storage->write(file, attachment(pack_edits(edits)));
    properties[pending_property] = file;
    ++last;
  }
  if (last != commits()) properties[commit_property] = std::to_string(last);
  set(properties);
  for (const auto& file : served) table_.storage->remove(file);
}

void Journal::clear_pending(const Checkpoints& checkpoints, std::span<const Edit> refused) {
  const auto file = property(pending_property);
  EntryChanges properties = changed_checkpoints(checkpoints);
  properties[pending_property] = std::nullopt;
  for (const auto& edit : refused) {
    const auto own = fmt::format("{}/data/{}-held-edits.avro", table_.metadata->location, random_id());
    table_.storage->write(own, attachment(pack_edits({&edit, 1})));
    properties[held_property(edit.table)] = fmt::format("{} {}", commits(), own);
  }
  set(properties);
  table_.storage->remove(file);
}

bool Journal::holds_edit(const TableName& table) const { return !property(held_property(table)).empty(); }

Journal::HeldEdit Journal::held_edit(const TableName& table) const {
  const auto [commit, file] = commit_and_file(property(held_property(table)));
  return {.edit = unpack_edits(read_attachment(*table_.storage, file), file).at(0),
          .commit = number::parse<std::int64_t>(commit).value_or(0)};
}

void Journal::release_edit(const TableName& table, const Checkpoint& checkpoint) {
  const auto file = commit_and_file(property(held_property(table))).second;
  EntryChanges properties = changed_checkpoints({{table, checkpoint}});
  properties[held_property(table)] = std::nullopt;
  set(properties);
  table_.storage->remove(file);
}

std::jthread Journal::start_heartbeat() const {
  return logwake::start_heartbeat(
      [storage = table_.storage, file = heartbeat_file(*table_.metadata)](bool is_running) {
        is_running ? storage->overwrite(file, attachment(time_now())) : storage->remove(file);
      });
}

// A catalog that was put back within this epoch takes the commit, and then mixes new progress with old.
void Journal::set(const EntryChanges& properties) {
  Entries expected = table_.metadata->properties;
  logwake::apply(properties, expected);
  store(properties);
  if (const auto lost = corrections(table_.metadata->properties, expected); !lost.empty()) {
    store(lost);
    throw Error{Remedy::retry, table_.name.text() + " was put back to an earlier version in the catalog"};
  }
}

// Other commands leave requests here, so a conflict need not mean that the epoch is over.
void Journal::store(const EntryChanges& properties) {
  MetadataChange change{*table_.metadata};
  change.set_properties(properties);
  for (int conflicts = 0; conflicts < max_conflicts; ++conflicts) {
    if (auto committed = catalog_->commit(table_, change)) {
      table_ = std::move(*committed);
      return;
    }
  }
  throw progress_conflict();
}

void Journal::request(const std::string& key, const std::string& value) {
  const auto file = fmt::format("{}/data/{}-request.avro", table_.metadata->location, random_id());
  table_.storage->write(file, attachment(value));
  auto change = MetadataChange::regardless_of_main(*table_.metadata);
  change.set_properties({{entry_property(key), file}});
  for (int conflicts = 0; conflicts < max_conflicts; ++conflicts) {
    if (catalog_->commit(table_, change)) return;
  }
  throw too_many_conflicts(table_.name);
}

Entries Journal::next_request(const EntryChanges& served) const {
  const auto& properties = table_.metadata->properties;
  const auto first = entry_property(request_prefix);
  for (const auto& [name, file] : std::ranges::subrange{properties.lower_bound(first), properties.end()}) {
    if (!name.starts_with(first)) break;
    const auto key = name.substr(entry_prefix.size());
    if (!served.contains(key)) return {{key, read_attachment(*table_.storage, file)}};
  }
  return {};
}

void Journal::drop() {
  catalog_->drop(table_.name);
  for (const auto* folder : {"/data/", "/metadata/"}) {
    const auto location = table_.metadata->location + folder;
    for (const auto& name : table_.storage->list(location)) {
      if (name.ends_with(id() + ".avro") || name.ends_with("-request.avro") ||
          name.ends_with("-edits.avro") || is_own_metadata(name, id()))
        table_.storage->remove(location + name);
    }
  }
}

}  // namespace logwake::iceberg
