#include "connectors/iceberg/write/data_writer.h"

#include <algorithm>

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

namespace logwake::iceberg {
namespace {

// Batches are far smaller than this, but for their last row.
std::set<int> huge_columns_in(const arrow::RecordBatch& rows) {
  constexpr std::int64_t huge_bytes = 32 << 20;
  std::set<int> columns;
  for (int column = 0; column < rows.num_columns(); ++column) {
    if (arrow::util::TotalBufferSize(*rows.column_data(column)) > huge_bytes) columns.insert(column);
  }
  return columns;
}

}  // namespace

std::size_t memory_of(const arrow::RecordBatch& rows) {
  constexpr std::int64_t column_overhead = 768;
  return static_cast<std::size_t>(arrow::util::TotalBufferSize(rows) +
                                  (rows.num_columns() * column_overhead));
}

bool DataWriter::suits(const arrow::RecordBatch& rows) const {
  return !file_ || std::ranges::includes(huge_columns_, huge_columns_in(rows));
}

void DataWriter::add(const Arrays& rows) {
  if (rows->num_rows() == 0) return;
  if (!file_) huge_columns_.merge(huge_columns_in(*rows));
  held_bytes_ += memory_of(*held_.emplace_back(rows));
}

std::future<void> DataWriter::start_row_group() {
  return std::async(std::launch::async, [this, batches = take_row_group()]() mutable {
    write(std::exchange(batches, {}), false);
  });
}

std::vector<Arrays> DataWriter::take_row_group() {
  if (!file_ && !held_.empty()) {
    const auto location = context_.new_file(*plan_.table.metadata, "data", ".parquet");
    file_ = std::make_unique<ParquetWriter>(location, context_.scratch(), plan_.fields, huge_columns_);
    if (plan_.key.is_unique) segment_.emplace(context_.scratch());
  }
  held_bytes_ = 0;
  return std::exchange(held_, {});
}

void DataWriter::write(const std::vector<Arrays>& batches, bool release_keys) {
  if (batches.empty()) return;
  std::future<void> indexing;
  if (segment_)
    indexing = std::async(std::launch::async, [&, &keys = *segment_] { index(batches, keys, release_keys); });
  file_->add_row_group(batches);
  if (indexing.valid()) indexing.get();
}

void DataWriter::index(std::span<const Arrays> batches, SegmentWriter& keys, bool release_keys) const {
  for (const auto& batch : batches) {
    KeySerializer key_at{plan_.key, *batch, plan_.fields};
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) keys.add(key_at(row));
  }
  if (release_keys) keys.end_run();
}

std::optional<WrittenFile> DataWriter::finish() {
  write_row_group(true);
  if (!file_) return std::nullopt;
  WrittenFile written{.file = std::exchange(file_, nullptr)->finish(*plan_.table.storage),
                      .segment = segment_.transform(&SegmentWriter::finish)};
  huge_columns_.clear();
  written.file.spec = plan_.spec.id;
  written.file.partition = partition_;
  return written;
}

}  // namespace logwake::iceberg
