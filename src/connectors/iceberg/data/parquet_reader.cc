#include "connectors/iceberg/data/parquet_reader.h"

#include <algorithm>

#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include "connectors/iceberg/data/arrow_memory.h"

namespace logwake::iceberg {
namespace {

constexpr int row_id = 2147483540;
constexpr int last_updated_id = 2147483539;
constexpr std::int64_t batch_rows = 16384;
constexpr std::int64_t batch_bytes = 8 << 20;

// In an object store each column costs a request, so a small file is fetched whole.
std::shared_ptr<arrow::io::RandomAccessFile> open_data(Storage& storage, const DataFile& file) {
  constexpr std::int64_t small_file_bytes = 2 << 20;
  if (file.bytes > small_file_bytes || on_disk(file.path)) return storage.open(file.path);
  return std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(storage.read(file.path)));
}

// Row lineage: a row whose value is NULL inherits one from its file.
std::shared_ptr<arrow::Array> inherited(const arrow::Array& own, std::int64_t first, std::int64_t step) {
  arrow::Int64Builder values{arrow_pool()};
  must(values.Reserve(own.length()));
  for (std::int64_t row = 0; row < own.length(); ++row)
    values.UnsafeAppend(own.IsNull(row) ? first + (row * step) : std::get<std::int64_t>(raw_cell(own, row)));
  return must(values.Finish());
}

}  // namespace

const Fields& lineage_fields() {
  static const Fields fields{
      {.id = row_id, .name = "_row_id", .type = {Kind::int64}},
      {.id = last_updated_id, .name = "_last_updated_sequence_number", .type = {Kind::int64}}};
  return fields;
}

ParquetReader::ParquetReader(const Table& table, DataFile file, Fields fields, Positions skipped)
    : file_{std::move(file)}, fields_{std::move(fields)}, skipped_{std::move(skipped)} {
  if (file_.format != "PARQUET") {
    throw Error{Remedy::intervene,
                fmt::format("{} is {}, and Logwake reads only Parquet", file_.path, file_.format),
                "have the engine that wrote it rewrite it as Parquet"};
  }
  parquet::ArrowReaderProperties properties;
  properties.set_pre_buffer(false);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  parquet::arrow::FileReaderBuilder builder;
  require(builder.Open(open_data(*table.storage, file_), parquet::ReaderProperties{arrow_pool()}), "read",
          file_.path);
  reader_ = checked(builder.memory_pool(arrow_pool())->properties(properties)->Build(), "read", file_.path);
  find_columns(*table.metadata);
}

ParquetReader::~ParquetReader() = default;

void ParquetReader::find_columns(const Metadata& metadata) {
  const auto* schema = reader_->parquet_reader()->metadata()->schema();
  places_.assign(fields_.size(), -1);
  for (int leaf = 0; leaf < schema->num_columns(); ++leaf) {
    const auto* column = schema->GetColumnRoot(leaf);
    const auto mapped = metadata.name_mapping.find(column->name());
    const bool goes_by_name = column->field_id() < 0 && mapped != metadata.name_mapping.end();
    const Field* field = find(fields_, goes_by_name ? mapped->second : column->field_id());
    if (field == nullptr) continue;
    places_[static_cast<std::size_t>(field - fields_.data())] = static_cast<int>(leaves_.size());
    leaves_.push_back(leaf);
  }
}

Arrays ParquetReader::next_as_written() {
  const auto footer = reader_->parquet_reader()->metadata();
  while (true) {
    if (auto batch = batches_ ? checked(batches_->Next(), "read", file_.path) : nullptr) return batch;
    if (next_group_ == footer->num_row_groups()) return nullptr;
    const auto group = footer->RowGroup(next_group_);
    const auto row_bytes = (group->total_byte_size() / std::max(group->num_rows(), 1L)) + 1;
    reader_->set_batch_size(std::clamp(batch_bytes / row_bytes, 1L, batch_rows));
    batches_ = checked(reader_->GetRecordBatchReader({next_group_++}, leaves_), "read", file_.path);
  }
}

std::shared_ptr<arrow::Array> ParquetReader::conformed(const arrow::RecordBatch& batch,
                                                       std::size_t index) const {
  const Field& field = fields_[index];
  const auto type = arrow_type(field.type);
  auto array = places_[index] < 0 ? must(arrow::MakeArrayOfNull(type, batch.num_rows(), arrow_pool()))
                                  : batch.column(places_[index]);
  arrow::compute::ExecContext context{arrow_pool()};
  if (!array->type()->Equals(type))
    array = checked(arrow::compute::Cast(*array, type, arrow::compute::CastOptions::Safe(), &context), "read",
                    file_.path);
  if (!file_.first_row_id) return array;
  if (field.id == row_id) return inherited(*array, *file_.first_row_id + position_, 1);
  return field.id == last_updated_id ? inherited(*array, file_.sequence.value_or(0), 0) : array;
}

Arrays ParquetReader::next() {
  const auto batch = next_as_written();
  if (!batch) return nullptr;
  arrow::ArrayVector columns;
  for (std::size_t i = 0; i < fields_.size(); ++i) columns.push_back(conformed(*batch, i));
  const auto first = static_cast<std::uint32_t>(std::exchange(position_, position_ + batch->num_rows()));
  std::vector<std::uint8_t> keep(static_cast<std::size_t>(batch->num_rows()), 1);
  auto skipped = skipped_.begin();
  for (skipped.move_equalorlarger(first); skipped != skipped_.end() && std::cmp_less(*skipped, position_);
       ++skipped)
    keep[*skipped - first] = 0;
  return filtered(arrays_of(std::move(columns), batch->num_rows()), keep);
}

}  // namespace logwake::iceberg
