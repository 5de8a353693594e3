#include "connectors/files/sink/store.h"

#include <cerrno>
#include <cstdio>

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "base/random_id.h"
#include "model/fixes.h"
#include "model/heartbeat.h"
#include "model/sink.h"

namespace logwake::files {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view writer_prefix = "writer-";
constexpr auto commit_record_name = "journal.json";

// False if `from` is gone or `to` exists: somebody else was first.
bool move_exclusively(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) {
    sync_folder(to.parent_path());
    return true;
  }
  if (errno == ENOENT || errno == EEXIST) return false;
  throw file_error("create", to);
}

// The entries of `map` that `stored` lacks, or has with another value. It has no others.
template <typename Map>
Map differing(const Map& map, const Map& stored) {
  Map found;
  for (auto known = stored.begin(); const auto& entry : map) {
    const bool is_known = known != stored.end() && known->first == entry.first;
    if (!is_known || known->second != entry.second) found.insert(entry);
    if (is_known) ++known;
  }
  return found;
}

std::string owner_in(const fs::path& writer) {
  const std::string name = writer.filename();
  return name.substr(writer_prefix.size(), name.rfind('-') - writer_prefix.size());
}

}  // namespace

Store::Store(const fs::path& root, const std::string& pipeline)
    : pipeline_{pipeline},
      tables_{root / ".logwake" / "tables"},
      folder_{root / ".logwake" / "pipelines" /
              absl::StrReplaceAll(pipeline, {{"%", "%25"}, {"/", "%2F"}, {".", "%2E"}})} {}

std::optional<fs::path> Store::find_writer() const {
  // A listing can miss a folder that is being renamed.
  for (int tries = 0; tries < 3; ++tries) {
    for (const auto& path : list_folder(folder_)) {
      if (path.filename().string().starts_with(writer_prefix)) return path;
    }
  }
  return std::nullopt;
}

// Makes no parent folders, which a pipeline that was dropped must not get back.
fs::path Store::workspace() const {
  require_current();
  if (fs::create_directory(folder_ / "workspace")) sync_folder(folder_);
  return folder_ / "workspace";
}

void Store::read(const std::function<void(const CommitRecord&)>& look) const {
  const std::scoped_lock lock{journal_mutex_};
  for (auto writer = find_writer(); writer;) {
    if (journal_.read(*writer / commit_record_name) &&
        (!journal_.record().entries.empty() || owned_tables().empty())) {
      look(journal_.record());
      return;
    }
    if (std::exchange(writer, find_writer()) == writer) break;
  }
  if (!find_writer() && owned_tables().empty()) {
    look({});
    return;
  }
  throw Error{Remedy::intervene,
              fmt::format("the stored progress of '{}' is gone from {}", pipeline_, folder_.string()),
              restore_or_start_over("move its files away")};
}

StoredProgress Store::progress() const {
  // The writer comes first, so that the entries are no older than its recovery.
  const auto writer = find_writer();
  Entries entries;
  read([&](const CommitRecord& record) { entries = record.entries; });
  const auto presence = writer ? File::open_existing(*writer / "presence", O_RDONLY) : std::nullopt;
  return {.owner = writer ? owner_in(*writer) : "",
          .running = presence && !presence->lock(LOCK_SH | LOCK_NB),
          .heartbeat = presence ? presence->read_all() : "",
          .entries = std::move(entries)};
}

void Store::make_first_writer(const fs::path& name, const std::string& owner) const {
  const auto temporary = folder_.parent_path() / (".draft-" + random_id());
  make_folder(temporary / name);
  make_folder(temporary / "requests");
  CommitRecord{.owner = owner}.save(temporary / name / commit_record_name);
  if (!move_exclusively(temporary, folder_)) fs::remove_all(temporary);
}

CommitRecord Store::recover(const PipelineClaim& claim) {
  heartbeat_ = {};
  const auto name = [&] { return fmt::format("{}{}-{}", writer_prefix, claim.process, random_id()); };
  if (claim.predecessor.empty() && !find_writer()) make_first_writer(name(), claim.process);
  writer_ = folder_ / name();
  for (bool taken = false; !taken;) {
    const auto earlier = find_writer();
    if (!earlier || !claim.may_take_from(owner_in(*earlier))) throw taken_over(pipeline_);
    taken = move_exclusively(*earlier, writer_);
  }
  // A new file, since a frozen predecessor still has its lock on the old one.
  replace_file(writer_ / "presence", "");
  const File& presence = presence_.emplace(writer_ / "presence", O_RDWR);
  presence.lock(LOCK_EX);
  heartbeat_ = start_heartbeat([&presence](bool /*is_running*/) { presence.write(0, random_id()); });
  CommitRecord recovered;
  read([&](const CommitRecord& record) { recovered = record; });
  write_journal([&](const fs::path& path) { journal_.start_anew(path); });
  return recovered;
}

void Store::require_current() const {
  if (!fs::exists(writer_)) throw progress_conflict();
}

// A commit counts only if this writer had not been replaced by the time that it was written.
void Store::write_journal(const std::function<void(const fs::path&)>& write) {
  const std::scoped_lock lock{journal_mutex_};
  try {
    require_current();
    write(writer_ / commit_record_name);
  } catch (const Error&) {
    require_current();
    throw;
  }
  require_current();
}

void Store::commit(const RecordChanges& changes) {
  write_journal([&](const fs::path& path) { journal_.append(path, changes); });
}

void Store::commit(const CommitRecord& record, const EntryChanges& entries) {
  write_journal([&](const fs::path& path) {
    const CommitRecord& stored = journal_.record();
    journal_.append(path, {.entries = entries,
                           .tails = differing(record.tails, stored.tails),
                           .folders = differing(record.folders, stored.folders)});
  });
}

void Store::make_file(const fs::path& path) const {
  const auto temporary = writer_ / ("new-" + random_id());
  if (!File::open_existing(temporary, O_WRONLY | O_CREAT) || !move_exclusively(temporary, path))
    require_current();
  fs::remove(temporary);
}

void Store::replace_with_prefix(const fs::path& path, std::size_t bytes) const {
  const auto temporary = writer_ / ("copy-" + random_id());
  try {
    fs::copy_file(path, temporary);
    const File copy{temporary, O_WRONLY};
    copy.resize(bytes);
    copy.sync();
    fs::rename(temporary, path);
  } catch (const std::exception&) {
    require_current();
    throw;
  }
  sync_folder(path.parent_path());
}

bool Store::forget() const {
  const auto ended = folder_.parent_path() / (".dropped-" + random_id());
  const bool existed = move_exclusively(folder_, ended);
  for (const auto& table : owned_tables()) fs::remove(table);
  fs::remove_all(ended);
  return existed;
}

std::vector<fs::path> Store::owned_tables() const {
  auto tables = list_folder(tables_);
  std::erase_if(tables, [&](const fs::path& table) { return owner_of(table.filename()) != pipeline_; });
  return tables;
}

std::optional<std::string> Store::owner_of(const std::string& folder) const {
  return File::open_existing(tables_ / folder, O_RDONLY).transform(&File::read_all);
}

// Compares the folders' files under `tables`, which stay when a reader takes the folders away.
bool Store::is_same_folder(const std::string& first, const std::string& second) const {
  std::error_code absent;
  return fs::equivalent(tables_ / first, tables_ / second, absent);
}

void Store::own(const std::string& folder) const {
  make_folder(tables_);
  require_current();
  replace_file(writer_ / "new-table", pipeline_);
  if (!move_exclusively(writer_ / "new-table", tables_ / folder)) require_current();
}

fs::path Store::request_path(const std::string& key) const {
  return folder_ / "requests" / (key.substr(request_prefix.size()) + ".json");
}

void Store::request(const std::string& key, const std::string& value) const {
  replace_file(request_path(key), value);
}

Entries Store::next_request() const {
  for (const auto& path : list_folder(folder_ / "requests")) {
    const auto file = path.extension() == ".json" ? File::open_existing(path, O_RDONLY) : std::nullopt;
    if (file) return {{fmt::format("{}{}", request_prefix, path.stem().string()), file->read_all()}};
  }
  return {};
}

void Store::remove_request(const std::string& key) const { fs::remove(request_path(key)); }

}  // namespace logwake::files
