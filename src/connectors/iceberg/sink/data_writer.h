#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "connectors/iceberg/data/parquet_writer.h"
#include "connectors/iceberg/index/segment.h"
#include "connectors/iceberg/sink/workshop.h"

namespace logwake::iceberg {

inline constexpr std::int64_t target_file_bytes = 128 << 20;
inline constexpr std::size_t row_group_bytes = 24 << 20;  // In memory.

// One data file of one partition, with its segment of the index. Rows keep their order.
class DataWriter {
 public:
  DataWriter(Workshop& workshop, const Blueprint& blueprint, std::vector<Literal> partition)
      : workshop_{workshop}, blueprint_{blueprint}, partition_{std::move(partition)} {}

  void add(const Arrays& rows);
  std::size_t held_bytes() const { return held_bytes_; }

  // Writes what it holds as a row group. With `all`, it then holds no keys either.
  void flush(bool all);

  bool is_open() const { return file_ != nullptr; }
  bool is_full() const { return file_ && file_->bytes() >= target_file_bytes; }

  // Empty if it was given no rows.
  std::optional<Written> finish();

 private:
  Workshop& workshop_;
  const Blueprint& blueprint_;
  std::vector<Literal> partition_;
  std::vector<Arrays> held_;
  std::size_t held_bytes_ = 0;
  std::unique_ptr<ParquetWriter> file_;
  std::optional<SegmentWriter> segment_;
};

std::size_t memory_of(const arrow::RecordBatch& rows);

}  // namespace logwake::iceberg
