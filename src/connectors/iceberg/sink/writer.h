#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "connectors/iceberg/maintenance/maintenance.h"
#include "connectors/iceberg/sink/ownership.h"

namespace logwake::iceberg {

// The owner of a pipeline, for one epoch. Transactions write straight into the edit builders, which `flush`
// commits together. So after a transaction that writes and does not commit, nothing more is flushed in this
// epoch.
class Writer {
 public:
  // Finishes the commit that the last owner left.
  Writer(Catalog& catalog, const Options& options, const std::string& pipeline, const PipelineClaim& claim);

  const Journal& journal() const { return journal_; }

  std::unique_ptr<Transaction> begin();
  bool flush();
  void finish(const std::stop_token& stop);

  // A table that is not the pipeline's is absent, as when somebody has put it in the place of its own.
  SinkTableState inspect(const TableName& table);
  std::optional<SinkTableState> inspect_if_intact(const TableName& table);  // Has no effect.
  bool discard_held_edit(const TableName& table);

  Entries next_request();
  void expect_repair() { builders_.mark_stale(); }

 private:
  class OpenTransaction;

  OwnedTable* table_for(const Edit& edit);
  Checkpoints checkpoints();
  bool take_rolled_back(const TableName& table);
  void note_shared_tables(const TableName& missing);
  void commit(std::vector<Edit> edits);

  // Holds the edits that their tables refuse, and returns the first such error.
  std::optional<Error> apply(std::vector<Edit> edits, bool is_recovering);
  void apply_held_edit(const TableName& table);

  Catalog& catalog_;
  Journal journal_;
  std::jthread heartbeat_;
  PipelineIdentity pipeline_;
  WriteContext context_;
  EditBuilders builders_;
  Maintenance maintenance_;
  std::mutex mutex_;
  EntryChanges progress_;              // Committed, and not yet flushed.
  std::set<TableName> rolled_back_;    // Tables whose columns may have been rolled back too.
  std::set<TableName> shared_tables_;  // Tables that may hold another table's rows, and need a resync.
  std::atomic<int> unfinished_ = 0;
};

}  // namespace logwake::iceberg
