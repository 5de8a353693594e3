#include "connectors/iceberg/data/arrays.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>

#include "core/arrow.h"
#include "formats/cell_text.h"
#include "formats/list.h"
#include "formats/number.h"

namespace logwake::iceberg {
namespace {

// Shaping has seen to it that a row's value fits. A key to remove need not, and then no row has it.
std::optional<arrow::Decimal128> to_decimal(std::string_view plain, Type type) {
  const auto parts = number::parts(plain);
  if (!parts || std::ssize(parts->whole) > std::max(type.precision - type.scale, 1)) return std::nullopt;
  absl::int128 value = 0;
  for (const char digit : parts->whole) value = (value * 10) + (digit - '0');
  for (std::size_t i = 0; std::cmp_less(i, type.scale); ++i)
    value = (value * 10) + (i < parts->fraction.size() ? parts->fraction[i] - '0' : 0);
  if (parts->fraction.find_first_not_of('0', static_cast<std::size_t>(type.scale)) != std::string_view::npos)
    return std::nullopt;
  if (parts->negative) value = -value;
  return arrow::Decimal128{absl::Int128High64(value), absl::Int128Low64(value)};
}

std::shared_ptr<arrow::Array> decimals(const Rows& rows, std::size_t column, Type type) {
  arrow::Decimal128Builder builder{arrow_type(type), arrow_pool()};
  must(builder.Reserve(static_cast<std::int64_t>(rows.size())));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Cell cell = rows.at(row, column);
    const auto* plain = std::get_if<std::string_view>(&cell);
    const auto value = plain == nullptr ? std::nullopt : to_decimal(*plain, type);
    value ? builder.UnsafeAppend(*value) : builder.UnsafeAppendNull();
  }
  return must(builder.Finish());
}

std::shared_ptr<arrow::Array> lists(const Rows& rows, std::size_t column, Type type) {
  RowsBuilder items{std::array{Column{.type = {type.element}}}};
  arrow::Int32Builder starts{arrow_pool()};
  std::int32_t count = 0;
  std::string scratch;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Cell cell = rows.at(row, column);
    const auto* text = std::get_if<std::string_view>(&cell);
    const auto elements = text == nullptr ? std::nullopt : list::elements(*text);
    must(elements ? starts.Append(count) : starts.AppendNull());
    if (!elements) continue;
    for (const auto& element : *elements) {
      if (element) items.set(0, parse_cell(*element, type.element, scratch).value_or(Cell{}));
      items.end_row();
      ++count;
    }
  }
  must(starts.Append(count));
  const auto values = items.finish().arrays().column(0);
  return must(arrow::ListArray::FromArrays(arrow_type(type), *must(starts.Finish()), *values, arrow_pool()));
}

std::shared_ptr<arrow::Array> to_array(const Rows& rows, std::size_t column, Type type) {
  if (type.kind == Kind::decimal) return decimals(rows, column, type);
  if (type.kind == Kind::list) return lists(rows, column, type);
  auto array = rows.arrays().column(static_cast<int>(column));
  if (array->type_id() != arrow::Type::INT16) return array;
  arrow::compute::ExecContext context{arrow_pool()};
  return must(arrow::compute::Cast(*array, arrow::int32(), arrow::compute::CastOptions::Safe(), &context));
}

std::string_view decimal_text(const arrow::Decimal128& value, int scale, std::string& scratch) {
  const auto places = static_cast<std::size_t>(scale);
  scratch = arrow::Decimal128{arrow::Decimal128::Abs(value)}.ToIntegerString();
  if (scratch.size() <= places) scratch.insert(0, places + 1 - scratch.size(), '0');
  if (places > 0) scratch.insert(scratch.size() - places, 1, '.');
  return value.IsNegative() ? scratch.insert(0, 1, '-') : scratch;
}

Cell cell_at(const arrow::Array& array, std::int64_t row, Type type, std::string& scratch) {
  if (array.IsNull(row)) return {};
  if (type.kind == Kind::decimal) {
    const arrow::Decimal128 value{static_cast<const arrow::Decimal128Array&>(array).GetValue(row)};
    return decimal_text(value, type.scale, scratch);
  }
  if (type.kind != Kind::list) return bare_cell(array, row);
  const auto items = static_cast<const arrow::ListArray&>(array).value_slice(row);
  list::Speller speller{type.element};
  for (std::int64_t i = 0; i < items->length(); ++i) speller.add(bare_cell(*items, i));
  return scratch = std::move(speller).finish();
}

}  // namespace

std::shared_ptr<arrow::DataType> arrow_type(Type stored_type) {
  if (stored_type.kind == Kind::decimal) return arrow::decimal128(stored_type.precision, stored_type.scale);
  if (stored_type.kind == Kind::list) return arrow::list(logwake::arrow_type(stored_type.element));
  return logwake::arrow_type(stored_type.kind);
}

Arrays arrays_of(arrow::ArrayVector columns, std::int64_t rows) {
  arrow::FieldVector fields;
  for (const auto& column : columns) fields.push_back(arrow::field("", column->type()));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(columns));
}

Arrays to_arrays(const Rows& rows, std::span<const Column> columns, const Fields& fields) {
  const auto size = static_cast<std::int64_t>(rows.size());
  arrow::ArrayVector arrays;
  for (const auto& field : fields) {
    const auto column = std::ranges::find(columns, field.name, &Column::name);
    arrays.push_back(column == columns.end()
                         ? must(arrow::MakeArrayOfNull(arrow_type(field.type), size, arrow_pool()))
                         : to_array(rows, static_cast<std::size_t>(column - columns.begin()), field.type));
  }
  return arrays_of(std::move(arrays), size);
}

Rows to_rows(const arrow::RecordBatch& arrays, const Fields& fields, std::span<const Column> columns) {
  std::vector<std::tuple<std::size_t, const arrow::Array*, Type>> sources;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (const Field* field = find(fields, columns[i].name))
      sources.emplace_back(i, arrays.column(static_cast<int>(field - fields.data())).get(), field->type);
  }
  RowsBuilder rows{columns};
  std::string scratch;
  for (std::int64_t row = 0; row < arrays.num_rows(); ++row) {
    for (const auto& [column, array, type] : sources) rows.set(column, cell_at(*array, row, type, scratch));
    rows.end_row();
  }
  return rows.finish();
}

Cell bare_cell(const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) return {};
  const auto& data = *array.data();
  switch (array.type_id()) {
    case arrow::Type::BOOL: return static_cast<const arrow::BooleanArray&>(array).Value(row);
    case arrow::Type::INT32:
    case arrow::Type::DATE32: return std::int64_t{data.GetValues<std::int32_t>(1)[row]};
    case arrow::Type::FLOAT: return double{data.GetValues<float>(1)[row]};
    case arrow::Type::DOUBLE: return data.GetValues<double>(1)[row];
    case arrow::Type::STRING:
    case arrow::Type::BINARY: return static_cast<const arrow::BinaryArray&>(array).GetView(row);
    case arrow::Type::FIXED_SIZE_BINARY:
    case arrow::Type::DECIMAL128: return static_cast<const arrow::FixedSizeBinaryArray&>(array).GetView(row);
    default: return data.GetValues<std::int64_t>(1)[row];
  }
}

Literal literal_at(const arrow::Array& array, std::int64_t row) {
  return std::visit(
      [&]<typename Value>(const Value& value) -> Literal {
        if constexpr (std::is_same_v<Value, std::string_view>) {
          if (array.type_id() != arrow::Type::DECIMAL128) return std::string{value};
          return decimal_bytes(unscaled(std::string{value.rbegin(), value.rend()}));
        } else {
          return value;
        }
      },
      bare_cell(array, row));
}

Arrays filtered(const Arrays& arrays, std::span<const std::uint8_t> keep) {
  if (!std::ranges::contains(keep, 0)) return arrays;
  arrow::BooleanBuilder mask{arrow_pool()};
  must(mask.AppendValues(keep.data(), std::ssize(keep)));
  arrow::compute::ExecContext context{arrow_pool()};
  const auto options = arrow::compute::FilterOptions::Defaults();
  return must(arrow::compute::Filter(arrays, must(mask.Finish()), options, &context)).record_batch();
}

}  // namespace logwake::iceberg
