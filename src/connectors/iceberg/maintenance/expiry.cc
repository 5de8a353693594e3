#include "connectors/iceberg/maintenance/expiry.h"

#include <filesystem>
#include <ranges>
#include <set>

#include <absl/strings/match.h>

#include "base/clock.h"
#include "connectors/iceberg/catalog/metadata_change.h"
#include "connectors/iceberg/data/table_contents.h"

namespace logwake::iceberg {
namespace {

std::string name_in(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// Writers write one scheme in several ways: file:/ and file:///, or s3:// and s3a://.
bool lies_in(std::string_view path, std::string_view folder) {
  const auto bare = [](std::string_view location) {
    if (!location.starts_with('/')) location.remove_prefix(location.find(':') + 1);
    return std::filesystem::path{location}.relative_path().lexically_normal().string();
  };
  return bare(path).starts_with(bare(folder) + "/");
}

const Snapshot* parent_of(const Snapshot& snapshot, const Metadata& metadata) {
  const auto found = metadata.snapshots.find(snapshot.parent.value_or(-1));
  return found == metadata.snapshots.end() ? nullptr : &found->second;
}

// The snapshots to expire: the old end of main's ancestry, and the pipeline's snapshots that a rollback cut
// off from it as long ago. Tags and other branches are left to their owners.
std::vector<std::int64_t> expired(const Metadata& metadata, const std::string& name_prefix,
                                  std::chrono::milliseconds retention) {
  if (metadata.current() == nullptr) return {};
  const Ref& main = metadata.refs.at("main");
  const auto horizon =
      unix_milliseconds() -
      std::max({retention.count(), metadata.number_property("history.expire.max-snapshot-age-ms"),
                main.max_snapshot_age});
  std::set<std::int64_t> held;
  for (const auto& [name, ref] : metadata.refs) {
    if (name == "main") continue;
    for (const auto* each = &metadata.snapshots.at(ref.snapshot); each != nullptr;
         each = parent_of(*each, metadata)) {
      held.insert(each->id);
      if (ref.max_snapshot_age == 0 && ref.min_snapshots == 0) break;
    }
  }
  std::vector<std::int64_t> ids;
  auto cut_off = metadata.snapshots;
  std::int64_t old_sequence = 0;
  auto to_keep =
      std::max(metadata.number_property("history.expire.min-snapshots-to-keep"), main.min_snapshots) - 1;
  for (const auto* child = metadata.current(); child != nullptr;
       child = parent_of(*child, metadata), --to_keep) {
    cut_off.erase(child->id);
    if (to_keep <= 0 && child->time < horizon) old_sequence = std::max(old_sequence, child->sequence);
    const Snapshot* snapshot = parent_of(*child, metadata);
    if (snapshot != nullptr && to_keep <= 0 && child->time < horizon && !held.contains(snapshot->id))
      ids.push_back(snapshot->id);
  }
  for (const auto& [id, snapshot] : cut_off) {
    if (snapshot.name_floor.starts_with(name_prefix) && snapshot.sequence < old_sequence &&
        !held.contains(id))
      ids.push_back(id);
  }
  return ids;
}

// A deleted row stays in its file for this age, and in snapshots for the retention. The sixth that is taken
// off leaves time for two expiries and the rewrite, so that the row is gone within twice the retention.
std::int64_t aged_sequence(const Metadata& metadata, std::chrono::milliseconds retention) {
  const auto horizon = unix_milliseconds() - (retention * 5 / 6).count();
  std::int64_t sequence = none_aged;
  for (const auto* each = metadata.current(); each != nullptr; each = parent_of(*each, metadata)) {
    if (each->time < horizon) return each->sequence;
    sequence = each->sequence - 1;
  }
  return sequence;
}

// A snapshot of ours has only its parent's files and its own new ones. Lowering `name_floor` to its name
// floor protects the new ones, so a day of snapshots need not be read.
std::set<std::string> needed_files(const Table& table, const std::string& name_prefix,
                                   std::string& name_floor) {
  const Metadata& metadata = *table.metadata;
  auto unexplained = metadata.snapshots;
  for (const auto* each = metadata.current(); each != nullptr; each = parent_of(*each, metadata)) {
    if (!each->name_floor.starts_with(name_prefix) || parent_of(*each, metadata) == nullptr) continue;
    name_floor = std::min(name_floor, each->name_floor);
    unexplained.erase(each->id);
  }
  std::set<std::string> paths;
  for (const auto& snapshot : unexplained | std::views::values) {
    paths.insert(snapshot.manifest_list);
    for (const auto& manifest : manifests_of(table, snapshot)) {
      if (!paths.insert(manifest.path).second) continue;
      for (const auto& file : files_in(table, manifest)) paths.insert(file.path);
    }
  }
  return paths;
}

// A commit that crashed can leave behind a metadata file that no log lists.
bool is_stray_metadata(const std::string& name, const Metadata& metadata) {
  const auto version = [](const std::string& file) {
    return std::strtol(name_in(file).c_str(), nullptr, 10);
  };
  const auto has_name = [&](const std::string& file) { return name_in(file) == name; };
  return is_own_metadata(name, metadata.uuid) && version(name) < version(metadata.file) &&
         metadata.property("write.metadata.delete-after-commit.enabled") == "true" &&
         std::ranges::none_of(metadata.earlier_files, has_name);
}

// Deletes the expired files that other writers put in the table's folder. A later expiry could not tell that
// they were the table's, so a stop does not skip them.
void remove_others_files(const Table& table, const std::string& name_prefix,
                         const std::set<std::string>& once_needed,
                         const std::set<std::string>& needed_names) {
  for (const auto& path : once_needed) {
    if (const auto name = name_in(path); !name.starts_with(name_prefix) && !needed_names.contains(name) &&
                                         lies_in(path, table.metadata->location))
      table.storage->remove(path);
  }
}

}  // namespace

std::int64_t Expiry::run(Catalog& catalog, std::chrono::milliseconds retention,
                         const std::stop_token& stop) const {
  const auto load = [&] {
    auto found = catalog.load(table, SnapshotScope::whole);
    return found && found->metadata->uuid == uuid ? found : std::nullopt;
  };
  auto now = load();
  if (!now || absl::EqualsIgnoreCase(now->metadata->property("gc.enabled"), "false")) return none_aged;
  std::set<std::string> once_needed;
  for (int conflicts = 0; conflicts < max_conflicts; ++conflicts) {
    const auto ids = expired(*now->metadata, name_prefix, retention);
    if (ids.empty()) break;
    std::string unused;
    once_needed.merge(needed_files(*now, name_prefix, unused));
    MetadataChange change{*now->metadata};
    change.remove_snapshots(ids);
    const bool is_done = catalog.commit(*now, change).has_value();
    now = load();
    if (!now) return none_aged;
    if (is_done) break;
  }
  std::string newest = name_floor;
  const std::set<std::string> needed{
      std::from_range, needed_files(*now, name_prefix, newest) | std::views::transform(name_in)};
  remove_others_files(*now, name_prefix, once_needed, needed);
  for (const auto* folder : {"/data/", "/metadata/"}) {
    const auto location = now->metadata->location + folder;
    for (const auto& name : now->storage->list(location)) {
      if (stop.stop_requested()) return none_aged;
      const bool is_orphan = name.starts_with(name_prefix) && name < newest && !needed.contains(name);
      if (is_orphan || is_stray_metadata(name, *now->metadata)) now->storage->remove(location + name);
    }
  }
  return aged_sequence(*now->metadata, retention);
}

}  // namespace logwake::iceberg
