#include "connectors/iceberg/journal/table_checkpoint.h"

#include <sstream>

#include <fmt/format.h>

#include "connectors/iceberg/catalog/metadata_json.h"

namespace logwake::iceberg {
namespace {

using Snapshots = std::map<std::int64_t, Snapshot>;

// Some engines take the parent out of a snapshot when they expire that parent.
void add_snapshots(Snapshots& known, const Snapshots& more) {
  for (const auto& [id, snapshot] : more) {
    auto& parent = known.try_emplace(id, snapshot).first->second.parent;
    if (!parent) parent = snapshot.parent;
  }
}

Snapshots snapshots_in(Storage& storage, const std::string& metadata_file) {
  try {
    return read_metadata(read_metadata_file(storage, metadata_file).tree(), metadata_file).snapshots;
  } catch (const Error&) {
    return {};  // A catalog may delete those files, or keep them to itself.
  }
}

// Whether this snapshot led to the table's current one. An id of zero matches any. Expired snapshots are
// still in the earlier metadata files, which are read only as far as needed. Empty if too few are left.
std::optional<bool> has_ancestor(Catalog& catalog, const Table& table, std::int64_t sequence,
                                 std::int64_t id) {
  if (sequence == 0) return true;
  const Snapshot* current = table.metadata->current();
  if (current == nullptr) return false;
  Snapshots known = table.metadata->snapshots;
  auto unread = table.metadata->earlier_files;
  bool has_loaded_whole = false;
  const Snapshot* each = &known.at(current->id);
  while (each->sequence > sequence) {
    if (each->parent == id) return true;
    if (const auto parent = known.find(each->parent.value_or(-1)); parent != known.end()) {
      each = &parent->second;
    } else if (!std::exchange(has_loaded_whole, true)) {
      if (const auto whole = catalog.load(table.name, SnapshotScope::whole))
        add_snapshots(known, whole->metadata->snapshots);
    } else if (!unread.empty()) {
      // Metadata files' names start with their versions, so the last is the newest.
      add_snapshots(known, snapshots_in(*table.storage, unread.extract(std::prev(unread.end())).value()));
    } else {
      return std::nullopt;
    }
  }
  return each->sequence == sequence && (id == 0 || each->id == id);
}

}  // namespace

std::int64_t last_commit(const Metadata& table) { return table.number_property(commit_property); }

Checkpoint Checkpoint::of(const Metadata& table) {
  const Snapshot* current = table.current();
  return {.uuid = table.uuid,
          .commit = last_commit(table),
          .snapshot = current == nullptr ? 0 : current->id,
          .sequence = current == nullptr ? 0 : current->sequence};
}

Checkpoint Checkpoint::parse(const std::string& text) {
  Checkpoint read;
  std::istringstream{text} >> read.commit >> read.snapshot >> read.sequence >> read.uuid;
  return read;
}

std::string Checkpoint::text() const {
  return fmt::format("{} {} {}{}{}", commit, snapshot, sequence, uuid.empty() ? "" : " ", uuid);
}

bool is_rolled_back(Catalog& catalog, const Table& table, const std::optional<Checkpoint>& checkpoint) {
  const Metadata& now = *table.metadata;
  if (checkpoint && (checkpoint->uuid != now.uuid || last_commit(now) < checkpoint->commit)) return true;
  if (checkpoint == Checkpoint::of(now)) return false;
  // A table is ahead of its checkpoint from its commit until the journal's next.
  const auto is_intact = checkpoint && last_commit(now) == checkpoint->commit
                             ? has_ancestor(catalog, table, checkpoint->sequence, checkpoint->snapshot)
                             : has_ancestor(catalog, table, now.number_property(sequence_property), 0);
  return !is_intact.value_or(!checkpoint);
}

}  // namespace logwake::iceberg
