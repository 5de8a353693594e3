#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "core/schema.h"

namespace arrow {
class ArrayBuilder;
class DataType;
class RecordBatch;
}  // namespace arrow

namespace logwake {

// A view of one value. Integers also stand for dates (days) and times (microseconds), counted from 1970.
// Text also stands for bytes, UUIDs (16 bytes), JSON, and numerics in plain decimal notation,
// and for a date or time that has no integer, such as infinity.
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string_view>;

// By row and column, the few values that their Arrow type cannot hold.
using OddValues = std::map<std::pair<std::size_t, std::size_t>, std::string>;

// In which cells of this kind are held.
std::shared_ptr<arrow::DataType> arrow_type(Kind kind);

// Whole rows in a sink's columns, held in Arrow arrays.
class Rows {
 public:
  Rows(std::shared_ptr<arrow::RecordBatch> columns, OddValues odd);

  std::size_t size() const;
  std::size_t bytes() const;
  Cell at(std::size_t row, std::size_t column) const;
  const arrow::RecordBatch& arrays() const { return *columns_; }

 private:
  // An array's buffers, looked up once and not for each cell.
  struct View {
    int type;
    const std::uint8_t* validity;
    const std::uint8_t* values;
    const char* text;
  };

  std::shared_ptr<arrow::RecordBatch> columns_;
  std::vector<View> views_;
  OddValues odd_;
};

// Cells that are never set are NULL, so sparse rows cost little and a column can join late.
class RowsBuilder {
 public:
  explicit RowsBuilder(std::span<const Column> columns);
  RowsBuilder(const RowsBuilder&) = delete;
  RowsBuilder& operator=(const RowsBuilder&) = delete;
  ~RowsBuilder();

  void add_column(const Column& column);
  std::size_t width() const { return columns_.size(); }

  bool is_set(std::size_t column) const;
  void set(std::size_t column, const Cell& cell);
  void end_row() { ++rows_; }
  Rows finish();

 private:
  struct Entry {
    std::string name;
    Kind kind;
    std::unique_ptr<arrow::ArrayBuilder> builder;
    std::int64_t filled = 0;
  };

  std::vector<Entry> columns_;
  OddValues odd_;
  std::int64_t rows_ = 0;
};

}  // namespace logwake
