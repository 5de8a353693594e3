#pragma once

#include <memory>

#include "base/clock.h"
#include "connectors/iceberg/index/key_index.h"
#include "connectors/iceberg/table/edit.h"
#include "connectors/iceberg/write/write_context.h"

namespace logwake::iceberg {

// The table properties that name the owning pipeline.
inline constexpr auto pipeline_property = "logwake.pipeline";
inline constexpr auto pipeline_id_property = "logwake.pipeline-id";

// A JSON list of the columns that are the pipeline's. The progress does not know them if the table was put
// back.
inline constexpr auto columns_property = "logwake.columns";

// One of the pipeline's tables, as its writer last saw it.
class OwnedTable {
 public:
  OwnedTable(Catalog& catalog, WriteContext& context, Table table, bool needs_resync);

  const std::shared_ptr<const TableContents>& contents() const { return contents_; }
  const Table& table() const { return contents_->table(); }
  const Metadata& metadata() const { return contents_->metadata(); }
  KeyIndex& index() { return index_; }
  Clock::time_point last_change() const { return last_change_; }
  Clock::time_point last_refresh() const { return last_refresh_; }

  // The table did not match its checkpoint when it was opened, and the engine has not been told yet.
  bool needs_resync() const { return needs_resync_; }
  void set_needs_resync() { needs_resync_ = true; }
  void clear_needs_resync() { needs_resync_ = false; }

  // Reloads the table. Throws Remedy::retry if it is gone, has another owner, or was rolled back.
  void refresh();

  // Checks that a recovered edit's files exist, since another engine may have deleted them as orphans.
  void require_files_of(const Edit& edit) const;

  // Makes the edit fit the table as it is now: where another engine has moved rows that are to go, it finds
  // them again by their keys.
  void rebase(Edit& edit);

  // Gives the table the edit, as one snapshot, unless it has this commit already.
  void apply(Edit edit, std::int64_t commit);

 private:
  void set_table(Table table, const NewManifests& written = {});

  Catalog& catalog_;
  WriteContext& context_;
  std::shared_ptr<const TableContents> contents_;
  KeyIndex index_;
  bool needs_resync_;
  Clock::time_point last_change_ = Clock::now();
  Clock::time_point last_refresh_ = Clock::now();
};

}  // namespace logwake::iceberg
