#pragma once

#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "connectors/iceberg/table/owned_table.h"
#include "connectors/iceberg/write/buffer.h"

namespace logwake::iceberg {

// Collects what is written to one table between two flushes. Rows reach files as they come, and only at the
// end are their keys looked up, all at once, to find the rows that they replace.
class EditBuilder {
 public:
  EditBuilder(WriteContext& context, OwnedTable& table);

  const Metadata& base() const { return base_->metadata(); }
  const TableLayout& layout() const { return layout_; }

  // Throws if the table does not have these columns.
  const std::shared_ptr<const WritePlan>& plan(const SinkSchema& schema);

  Buffer& buffer(const SinkSchema& schema);
  std::size_t buffered_bytes() const { return buffer_ ? buffer_->bytes() : 0; }

  // The table's rows, and those that were written or removed since.
  std::size_t rows() const { return static_cast<std::size_t>(base_->live_rows()) + written_rows_; }
  void count_rows(std::size_t rows) { written_rows_ += rows; }

  // The buffer goes to files in the background.
  std::shared_future<WriteResult> spill();

  // Rows from a later call replace those from an earlier one.
  void add_result(std::shared_future<WriteResult> result) { results_.push_back(std::move(result)); }

  void alter(const SinkSchema& before, const SinkSchema& after);
  void truncate();
  bool has_rows();

  Edit finish() &&;

 private:
  void resolve();
  void add_files(const std::vector<WrittenFile>& files, const Key& key);
  bool can_keep(const DataFile& file, const TableLayout& next) const;
  void require_writable_spec() const;

  WriteContext& context_;
  OwnedTable& table_;
  std::shared_ptr<const TableContents> base_;
  TableLayout layout_;
  std::optional<SinkSchema> schema_;  // The schema that `plan_` was made for.
  std::shared_ptr<const WritePlan> plan_;
  std::optional<Buffer> buffer_;
  std::vector<std::shared_future<WriteResult>> results_;
  std::size_t written_rows_ = 0;
  Edit edit_;
};

}  // namespace logwake::iceberg
