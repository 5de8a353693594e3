#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "connectors/iceberg/journal/journal.h"
#include "connectors/iceberg/table/edit_builder.h"
#include "connectors/iceberg/write/fanout_writer.h"

namespace logwake::iceberg {

using OwnedTables = std::map<TableName, OwnedTable>;

// The edit builders of all tables, within one limit on memory. Thread-safe.
//
// Changes are folded in buffers. Copied rows go straight to files, through one `CopyWriter` for each worker,
// which stays open from piece to piece. A table never has both at once, which keeps its rows in order.
class EditBuilders {
 public:
  EditBuilders(Catalog& catalog, WriteContext& context, const Journal& journal)
      : catalog_{catalog}, context_{context}, journal_{journal} {}

  // Not thread-safe.
  OwnedTables& tables() { return tables_; }

  // Null unless the table exists and belongs to the pipeline.
  OwnedTable* open(const TableName& name);
  OwnedTable* find(const TableName& name);  // Only among those that are open.
  bool was_missing(const TableName& name);

  // For a repair, which has to see all that another engine has written by now.
  void mark_stale() { stale_before_ = Clock::now(); }

  void copy(const SinkSchema& schema, const Rows& rows);
  void write(const SinkSchema& schema, const Rows& rows);
  void remove(const SinkSchema& schema, const Rows& keys);
  void with(const TableName& name, const std::function<void(EditBuilder&)>& action);
  bool has_rows(const TableName& name);

  // An edit for each table that has changed.
  std::vector<Edit> finish();

 private:
  struct CopyWriter {
    EditBuilder* builder;
    std::unique_ptr<FanoutWriter> fanout;
    std::thread::id worker = std::this_thread::get_id();
  };

  Table with_name(Table table);
  EditBuilder& builder_for(const TableName& name);
  void buffer(const SinkSchema& schema, std::size_t rows,
              const std::function<void(Buffer&, const WritePlan&)>& action);
  void close_writers(const EditBuilder* builder);
  static std::shared_future<WriteResult> close(CopyWriter writer);
  void warn_of_partitioning(const SinkSchema& schema);

  Catalog& catalog_;
  WriteContext& context_;
  const Journal& journal_;
  std::recursive_mutex mutex_;
  OwnedTables tables_;
  std::set<TableName> missing_;
  std::atomic<Clock::time_point> stale_before_;
  std::map<TableName, EditBuilder> builders_;
  std::vector<CopyWriter> idle_writers_;
  int busy_writers_ = 0;
  std::shared_future<WriteResult> last_spill_;
  std::set<TableName> warned_;
};

}  // namespace logwake::iceberg
