#pragma once

#include <future>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "connectors/iceberg/data/parquet_writer.h"
#include "connectors/iceberg/index/segment.h"
#include "connectors/iceberg/write/write_context.h"

namespace logwake::iceberg {

inline constexpr std::int64_t target_file_bytes = 128 << 20;
inline constexpr std::size_t row_group_bytes = 24 << 20;  // In memory.

// One data file of one partition, with its segment of the index. Rows keep their order.
class DataWriter {
 public:
  DataWriter(WriteContext& context, const WritePlan& plan, std::vector<Literal> partition)
      : context_{context}, plan_{plan}, partition_{std::move(partition)} {}

  // False if the rows have a huge value that the open file is not set up for. They can still be added.
  bool suits(const arrow::RecordBatch& rows) const;
  void add(const Arrays& rows);
  std::size_t held_bytes() const { return held_bytes_; }

  // With `release_keys`, the rows' keys leave memory as well.
  void write_row_group(bool release_keys) { write(take_row_group(), release_keys); }

  // Writes on another thread. Until that has ended, the caller may only add rows and ask for `held_bytes`.
  std::future<void> start_row_group();

  bool is_open() const { return file_ != nullptr; }
  bool is_full() const { return file_ && file_->bytes() >= target_file_bytes; }

  // Empty if no rows were added.
  std::optional<WrittenFile> finish();

 private:
  std::vector<Arrays> take_row_group();
  void write(const std::vector<Arrays>& batches, bool release_keys);
  void index(std::span<const Arrays> batches, SegmentWriter& keys, bool release_keys) const;

  WriteContext& context_;
  const WritePlan& plan_;
  std::vector<Literal> partition_;
  std::vector<Arrays> held_;
  std::size_t held_bytes_ = 0;
  std::set<int> huge_columns_;
  std::unique_ptr<ParquetWriter> file_;
  std::optional<SegmentWriter> segment_;
};

std::size_t memory_of(const arrow::RecordBatch& rows);

}  // namespace logwake::iceberg
