#include "connectors/iceberg/table/owned_table.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/log.h"
#include "connectors/iceberg/catalog/metadata_change.h"
#include "connectors/iceberg/journal/table_checkpoint.h"
#include "connectors/iceberg/table/row_deleter.h"
#include "connectors/iceberg/table/snapshot_writer.h"

namespace logwake::iceberg {
namespace {

Error cannot_finish(const TableName& table, std::string_view cause) {
  return {Remedy::intervene, fmt::format("the last commit to {} cannot be finished: {}", table.text(), cause),
          "none is needed for a mirror, which is resynced; for a changelog, run 'logwake resync' with its "
          "name, or drop the table to have it copied afresh"};
}

}  // namespace

OwnedTable::OwnedTable(Catalog& catalog, WriteContext& context, Table table, bool needs_resync)
    : catalog_{catalog},
      context_{context},
      index_{context.index_folder(table.metadata->uuid), context.scratch()},
      needs_resync_{needs_resync} {
  set_table(std::move(table));
}

void OwnedTable::set_table(Table table, const NewManifests& written) {
  if (contents_ && table.metadata == contents_->table().metadata) return;
  contents_ = std::make_shared<const TableContents>(std::move(table), contents_.get(), written);
}

void OwnedTable::refresh() {
  last_refresh_ = Clock::now();
  auto now = catalog_.load(table().name, SnapshotScope::refs);
  if (!now || now->metadata->property(pipeline_id_property) != context_.pipeline_id() ||
      is_rolled_back(catalog_, *now, Checkpoint::of(metadata())))
    throw Error{Remedy::retry, table().name.text() + " was dropped, replaced or rolled back"};
  set_table(std::move(*now));
}

void OwnedTable::rebase(Edit& edit) {
  const TableContents& now = *contents_;
  const Key key = Key::of(now.metadata().layout.schema);
  SegmentWriter keys{context_.scratch()};
  const auto moved = std::erase_if(edit.deletions, [&](const auto& entry) {
    const auto& [file, rows] = entry.second;
    if (rows.isEmpty() || now.data().contains(file.path) ||
        std::ranges::contains(edit.added, file.path, &DataFile::path))
      return false;
    add_keys(keys, table(), file, key, all_rows(file) - rows);
    return true;
  });
  if (moved == 0) return;
  log::info(table().name.text() + ": another engine has rewritten its files");
  // The edit's own new rows have those keys too, so they are hidden from the lookup.
  auto added = std::exchange(edit.added, {});
  RowDeleter deleter{index_, now, key, edit};
  edit.added = std::move(added);
  deleter.add_keys(keys.finish());
  deleter.run();
}

void OwnedTable::require_files_of(const Edit& edit) const {
  try {
    for (const auto& file : edit.added) table().storage->open(file.path);
  } catch (const MissingFile& missing) {
    throw cannot_finish(edit.table, missing.what());
  }
}

void OwnedTable::apply(Edit edit, std::int64_t commit) {
  if (!edit.compacts) last_change_ = Clock::now();
  for (int conflicts = 0; last_commit(metadata()) < commit; ++conflicts) {
    if (conflicts == max_conflicts) throw too_many_conflicts(edit.table);
    if (edit.layout && edit.base_layout != layout_version(metadata()))
      throw cannot_finish(edit.table, "another engine has altered its columns or its partitioning");
    try {
      rebase(edit);
    } catch (const MissingFile& missing) {
      throw cannot_finish(edit.table, fmt::format("another engine has rewritten it, and {}", missing.what()));
    }
    auto [change, manifests] = write_snapshot(context_, *contents_, edit);
    change.set_properties({{commit_property, std::to_string(commit)},
                           {sequence_property, std::to_string(metadata().last_sequence + 1)}});
    if (edit.layout && !edit.columns.empty())
      change.set_properties({{columns_property, nlohmann::json(edit.columns).dump()}});
    if (auto committed = catalog_.commit(table(), change);
        committed && last_commit(*committed->metadata) == commit) {
      set_table(std::move(*committed), manifests);
    } else {
      refresh();
    }
  }
  index_.keep_only(*contents_);
}

}  // namespace logwake::iceberg
