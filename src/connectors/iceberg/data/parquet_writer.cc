#include "connectors/iceberg/data/parquet_writer.h"

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/extension/uuid.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include "connectors/iceberg/data/arrow_memory.h"

namespace logwake::iceberg {
namespace {

// A column whose dictionary outgrows this goes on without it.
constexpr std::int64_t dictionary_bytes = 256 << 10;

std::shared_ptr<arrow::Field> file_field(const Field& field) {
  const Type type = field.type;
  auto in_file = type.kind == Kind::uuid ? arrow::extension::uuid() : arrow_type(type);
  if (type.kind == Kind::list)
    in_file = arrow::list(file_field({.id = field.element_id, .name = "element", .type = {type.element}}));
  return arrow::field(name_in_files(field.name, field.id), in_file, !field.required,
                      arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(field.id)}));
}

// The same buffers, in a type that has ids and knows a UUID.
std::shared_ptr<arrow::ArrayData> relabelled(const arrow::ArrayData& data,
                                             const std::shared_ptr<arrow::DataType>& type) {
  auto copy = data.Copy();
  copy->type = type;
  if (type->id() == arrow::Type::LIST)
    copy->child_data[0] = relabelled(*data.child_data[0], type->field(0)->type());
  return copy;
}

std::shared_ptr<parquet::WriterProperties> properties_for(const Fields& fields,
                                                          const std::set<int>& huge_columns) {
  parquet::WriterProperties::Builder properties;
  properties.memory_pool(arrow_pool())
      ->compression(arrow::Compression::ZSTD)
      ->enable_store_decimal_as_integer()
      ->dictionary_pagesize_limit(dictionary_bytes)
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  for (int column = 0; const auto& field : fields) {
    const bool is_huge = huge_columns.contains(column++);
    const bool is_distinct = field.required && field.id != file_path_id && field.type.kind != Kind::text;
    const auto path =
        name_in_files(field.name, field.id) + (field.type.kind == Kind::list ? ".list.element" : "");
    if (is_distinct || is_huge) properties.disable_dictionary(path);
    if (!has_safe_statistics(field.type) || is_huge) properties.disable_statistics(path);
  }
  return properties.build();
}

}  // namespace

ParquetWriter::ParquetWriter(std::string location, const std::filesystem::path& scratch, const Fields& fields,
                             const std::set<int>& huge_columns)
    : location_{std::move(location)}, staged_{Storage::staging(location_, scratch)}, metrics_{fields} {
  arrow::FieldVector columns;
  for (const auto& field : fields) columns.push_back(file_field(field));
  schema_ = arrow::schema(std::move(columns));
  output_ = checked(arrow::io::FileOutputStream::Open(staged_), "create", staged_);
  writer_ = checked(
      parquet::arrow::FileWriter::Open(*schema_, arrow_pool(), output_, properties_for(fields, huge_columns)),
      "write", staged_);
}

ParquetWriter::~ParquetWriter() {
  if (!writer_) return;
  std::error_code ignored;
  std::filesystem::remove(staged_, ignored);
}

void ParquetWriter::add_row_group(std::span<const Arrays> batches) {
  for (const auto& batch : batches) metrics_.add(*batch);
  require(writer_->NewRowGroup(), "write", staged_);
  for (int i = 0; i < schema_->num_fields(); ++i) {
    arrow::ArrayVector chunks;
    for (const auto& batch : batches)
      chunks.push_back(arrow::MakeArray(relabelled(*batch->column_data(i), schema_->field(i)->type())));
    require(writer_->WriteColumnChunk(std::make_shared<arrow::ChunkedArray>(std::move(chunks))), "write",
            staged_);
  }
}

std::int64_t ParquetWriter::bytes() const { return checked(output_->Tell(), "write", staged_); }

DataFile ParquetWriter::finish(Storage& storage) {
  require(writer_->Close(), "write", staged_);
  const auto footer = writer_->metadata();
  DataFile file{
      .path = location_, .rows = footer->num_rows(), .bytes = bytes(), .metrics = metrics_.packed(*footer)};
  require(output_->Close(), "write", staged_);
  storage.publish(staged_, location_);
  writer_.reset();
  return file;
}

}  // namespace logwake::iceberg
