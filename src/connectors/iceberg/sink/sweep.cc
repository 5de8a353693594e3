#include "connectors/iceberg/sink/sweep.h"

#include <ranges>
#include <set>

#include <absl/strings/match.h>
#include <absl/time/clock.h>

#include "connectors/iceberg/catalog/change.h"
#include "connectors/iceberg/data/contents.h"
#include "formats/number.h"

namespace logwake::iceberg {
namespace {

std::string name_in(const std::string& path) { return path.substr(path.rfind('/') + 1); }

const Snapshot* parent_of(const Snapshot& snapshot, const Metadata& metadata) {
  const auto found = metadata.snapshots.find(snapshot.parent.value_or(-1));
  return found == metadata.snapshots.end() ? nullptr : &found->second;
}

// Only the old end of main's history. Tags, other branches and what was rolled back are for their owners to
// end.
std::vector<std::int64_t> expired(const Metadata& metadata, std::chrono::milliseconds retention) {
  const auto setting = [&](const char* name) {
    return number::parse<std::int64_t>(metadata.property(name)).value_or(0);
  };
  if (metadata.current() == nullptr) return {};
  const Ref& main = metadata.refs.at("main");
  const auto horizon =
      absl::ToUnixMillis(absl::Now()) -
      std::max({retention.count(), setting("history.expire.max-snapshot-age-ms"), main.max_snapshot_age});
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
  auto to_keep = std::max(setting("history.expire.min-snapshots-to-keep"), main.min_snapshots) - 1;
  for (const auto* child = metadata.current(); child != nullptr;
       child = parent_of(*child, metadata), --to_keep) {
    const Snapshot* snapshot = parent_of(*child, metadata);
    if (snapshot != nullptr && to_keep <= 0 && child->time < horizon && !held.contains(snapshot->id))
      ids.push_back(snapshot->id);
  }
  return ids;
}

// One of our snapshots has only its parent's files and its own new ones. Their names bound those, so a day of
// snapshots need not be read.
std::set<std::string> needed_files(const Table& table, const std::string& mark, std::string& floor) {
  const Metadata& metadata = *table.metadata;
  auto unexplained = metadata.snapshots;
  for (const auto* each = metadata.current(); each != nullptr; each = parent_of(*each, metadata)) {
    if (!each->born.starts_with(mark) || parent_of(*each, metadata) == nullptr) continue;
    floor = std::min(floor, each->born);
    unexplained.erase(each->id);
  }
  std::set<std::string> names;
  for (const auto& snapshot : unexplained | std::views::values) {
    names.insert(name_in(snapshot.manifest_list));
    for (const auto& manifest : manifests_of(table, snapshot)) {
      if (!names.insert(name_in(manifest.path)).second) continue;
      for (const auto& file : files_in(table, manifest)) names.insert(name_in(file.path));
    }
  }
  return names;
}

// A commit that crashed can leave one behind.
bool is_stray_metadata(const std::string& name, const Metadata& metadata) {
  const auto version = [](const std::string& file) {
    return std::strtol(name_in(file).c_str(), nullptr, 10);
  };
  const auto has_name = [&](const std::string& file) { return name_in(file) == name; };
  return is_own_metadata(name, metadata.uuid) && version(name) < version(metadata.file) &&
         metadata.property("write.metadata.delete-after-commit.enabled") == "true" &&
         std::ranges::none_of(metadata.earlier_files, has_name);
}

}  // namespace

void Sweep::run(Catalog& catalog, std::chrono::milliseconds retention, const std::stop_token& stop) const {
  auto now = catalog.load(table, History::whole);
  if (!now || absl::EqualsIgnoreCase(now->metadata->property("gc.enabled"), "false")) return;
  for (int conflicts = 0; conflicts < max_conflicts; ++conflicts) {
    const auto ids = expired(*now->metadata, retention);
    if (ids.empty()) break;
    Change change{*now->metadata};
    change.remove_snapshots(ids);
    const bool is_done = catalog.commit(*now, change).has_value();
    now = catalog.load(table, History::whole);
    if (!now) return;
    if (is_done) break;
  }
  std::string newest = floor;
  const auto needed = needed_files(*now, mark, newest);
  for (const auto* folder : {"/data/", "/metadata/"}) {
    const auto location = now->metadata->location + folder;
    for (const auto& name : now->storage->list(location)) {
      if (stop.stop_requested()) return;
      const bool is_orphan = name.starts_with(mark) && name < newest && !needed.contains(name);
      if (is_orphan || is_stray_metadata(name, *now->metadata)) now->storage->remove(location + name);
    }
  }
}

}  // namespace logwake::iceberg
