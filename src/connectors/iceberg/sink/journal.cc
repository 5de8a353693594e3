#include "connectors/iceberg/sink/journal.h"

#include <ranges>

#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "connectors/iceberg/catalog/change.h"
#include "connectors/iceberg/format/avro.h"
#include "connectors/iceberg/format/json.h"
#include "connectors/iceberg/format/manifest_list.h"
#include "connectors/iceberg/sink/open_table.h"
#include "core/heartbeat.h"
#include "core/random_id.h"
#include "core/sink.h"
#include "formats/number.h"

namespace logwake::iceberg {
namespace {

namespace fs = std::filesystem;

constexpr auto format_version = "1";

constexpr auto format_property = "logwake.format";
constexpr auto owner_property = "logwake.owner";
constexpr auto presence_property = "logwake.presence";
constexpr auto time_property = "logwake.committed-at";
constexpr auto pending_property = "logwake.pending";
constexpr std::string_view entry_prefix = "logwake.entry.";

std::string entry_property(std::string_view key) { return fmt::format("{}{}", entry_prefix, key); }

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

// Empty if it is gone or damaged.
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

std::string time_now() { return std::to_string(absl::ToUnixMillis(absl::Now())); }

// A file, since a commit to the catalog every few seconds would cost far more.
std::string heartbeat_file(const Metadata& journal) {
  return fmt::format("{}/data/heartbeat-{}-{}.avro", journal.location, journal.last_sequence, journal.uuid);
}

}  // namespace

Entries table_defaults() {
  return {{"write.metadata.delete-after-commit.enabled", "true"},
          {"write.metadata.previous-versions-max", "20"},
          {"write.parquet.compression-codec", "zstd"}};
}

Journal::Journal(Catalog& catalog, Table table) : catalog_{&catalog}, table_{std::move(table)} {}

TableName Journal::name_for(const std::string& pipeline) {
  return {.space = "logwake_pipelines", .name = folder_name(pipeline)};
}

std::optional<Journal> Journal::load(Catalog& catalog, const std::string& pipeline) {
  auto table = catalog.load(name_for(pipeline), History::refs);
  if (!table) return std::nullopt;
  if (const auto format = table->metadata->property(format_property); format != format_version) {
    throw Error{Remedy::intervene,
                fmt::format("{} has the format '{}', and this Logwake reads format {}", table->name.text(),
                            format, format_version),
                "use the version of Logwake that wrote it, or give the pipeline another name"};
  }
  return Journal{catalog, std::move(*table)};
}

Journal Journal::claim(Catalog& catalog, const Options& options, const std::string& pipeline,
                       const Claim& claim) {
  if (claim.predecessor.empty() && !load(catalog, pipeline)) {
    auto properties = table_defaults();
    properties[format_property] = format_version;
    catalog.create(name_for(pipeline), {{{.id = 1, .name = "unused"}}}, 2, properties);
  }
  for (int conflicts = 0; conflicts < max_conflicts; ++conflicts) {
    auto journal = load(catalog, pipeline);
    if (!journal) throw taken_over(pipeline);
    const auto owner = journal->table_.metadata->property(owner_property);
    if (owner != claim.process && owner != claim.predecessor) throw taken_over(pipeline);
    try {
      if (journal->begin_epoch(options, claim.process)) return std::move(*journal);
    } catch (const Error& error) {
      // This is the first that is written, so here it shows if the storage was set up wrongly.
      throw owner.empty() ? Error{Remedy::intervene, error.what(), error.fix()} : error;
    }
  }
  throw Error{Remedy::retry, "the catalog keeps finding a conflict in " + name_for(pipeline).text()};
}

bool Journal::begin_epoch(const Options& options, const std::string& owner) {
  const Table old = table_;
  const auto folder = local_folder(options, id());
  make_folder(folder);
  fs::permissions(folder, fs::perms::owner_all);  // The index holds keys.
  const auto presence = folder / ("presence-" + random_id());
  presence_.emplace(presence, O_RDONLY | O_CREAT).lock(LOCK_EX);

  const Stamp stamp = next_stamp(*old.metadata);
  const auto list =
      fmt::format("{}/metadata/snap-{}-0-{}.avro", old.metadata->location, stamp.snapshot, id());
  old.storage->write(list, write_manifest_list({}, stamp).bytes);
  Change change{*old.metadata};
  change.add_snapshot(stamp, list, 0, {{"operation", "append"}});
  if (stamp.parent) change.remove_snapshots({*stamp.parent});
  change.set_properties({{owner_property, owner}, {presence_property, presence}});
  const auto claimed = catalog_->commit(old, change);
  if (!claimed) return false;

  table_ = *claimed;
  if (const Snapshot* last = old.metadata->current()) old.storage->remove(last->manifest_list);
  old.storage->remove(heartbeat_file(*old.metadata));
  if (const auto last = folder / fs::path{old.metadata->property(presence_property)}.filename();
      last.has_filename())
    fs::remove(last);
  return true;
}

std::int64_t Journal::commits() const { return last_commit(*table_.metadata); }

bool Journal::has_pending() const { return !table_.metadata->property(pending_property).empty(); }

// On the owner's machine its lock tells at once. Elsewhere there is only its word.
bool Journal::is_running(const std::string& heartbeat) const {
  const fs::path presence = table_.metadata->property(presence_property);
  if (std::error_code hidden; fs::is_regular_file(presence, hidden)) {
    if (const auto file = File::open_existing(presence, O_RDONLY)) return !file->lock(LOCK_SH | LOCK_NB);
  }
  return number::parse<std::int64_t>(heartbeat) >
         absl::ToUnixMillis(absl::Now() - absl::FromChrono(longest_silence));
}

StoredProgress Journal::progress() const {
  StoredProgress stored{.owner = table_.metadata->property(owner_property),
                        .heartbeat = read_attachment(*table_.storage, heartbeat_file(*table_.metadata))};
  stored.running = is_running(stored.heartbeat);
  for (const auto& [name, value] : table_.metadata->properties) {
    std::string_view key = name;
    if (absl::ConsumePrefix(&key, entry_prefix) && !key.starts_with(request_prefix))
      stored.entries.emplace(key, value);
  }
  return stored;
}

std::vector<Edit> Journal::pending() const {
  const auto file = table_.metadata->property(pending_property);
  return file.empty() ? std::vector<Edit>{} : unpack_edits(read_attachment(*table_.storage, file), file);
}

void Journal::commit(Workshop& workshop, const Progress& progress, std::span<const Edit> edits) {
  // Even with nothing to say, which is how an idle process learns that it has been replaced.
  Progress properties{{time_property, time_now()}};
  std::vector<std::string> served;
  for (const auto& [key, value] : progress) {
    properties[entry_property(key)] = value;
    if (key.starts_with(request_prefix)) served.push_back(table_.metadata->property(entry_property(key)));
  }
  if (!edits.empty()) {
    const auto file = workshop.new_file(*table_.metadata, "data", "-edits.avro");
    table_.storage->write(file, attachment(pack_edits(edits)));
    properties[pending_property] = file;
    properties[commit_property] = std::to_string(commits() + 1);
  }
  set(properties);
  for (const auto& file : served) table_.storage->remove(file);
}

void Journal::clear_pending() {
  const auto file = table_.metadata->property(pending_property);
  if (file.empty()) return;
  set({{pending_property, std::nullopt}});
  table_.storage->remove(file);
}

std::jthread Journal::start_heartbeat() const {
  return logwake::start_heartbeat(
      [storage = table_.storage, file = heartbeat_file(*table_.metadata)](bool is_running) {
        is_running ? storage->overwrite(file, attachment(time_now())) : storage->remove(file);
      });
}

// Other commands leave requests here, so a conflict need not mean that the epoch is over.
void Journal::set(const Progress& properties) {
  Change change{*table_.metadata};
  change.set_properties(properties);
  if (change.updates().empty()) return;
  for (int conflicts = 0; conflicts < max_conflicts; ++conflicts) {
    if (auto committed = catalog_->commit(table_, change)) {
      table_ = std::move(*committed);
      return;
    }
  }
  throw not_as_left();
}

void Journal::request(const std::string& key, const std::string& value) {
  const auto file = fmt::format("{}/data/{}-request.avro", table_.metadata->location, random_id());
  table_.storage->write(file, attachment(value));
  auto change = Change::regardless_of_main(*table_.metadata);
  change.set_properties({{entry_property(key), file}});
  for (int conflicts = 0; conflicts < max_conflicts; ++conflicts) {
    if (catalog_->commit(table_, change)) return;
  }
  throw Error{Remedy::retry, "the catalog keeps finding a conflict in " + table_.name.text()};
}

Entries Journal::next_request(const Progress& served) const {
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
