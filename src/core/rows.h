#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "core/schema.h"

namespace arrow {
class ArrayBuilder;
class RecordBatch;
}  // namespace arrow

namespace logwake {

// A view of one value. Integers also stand for dates (days) and instants (microseconds) since 1970.
// Text also stands for bytes, UUIDs (16 bytes), JSON, and numerics in plain decimal notation.
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string_view>;

// Whole rows in a sink's columns, held in Arrow arrays.
class Rows {
 public:
  explicit Rows(std::shared_ptr<arrow::RecordBatch> columns) : columns_{std::move(columns)} {}

  std::size_t size() const;
  std::size_t bytes() const;
  Cell at(std::size_t row, std::size_t column) const;

 private:
  std::shared_ptr<arrow::RecordBatch> columns_;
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
  };

  std::vector<Entry> columns_;
  std::int64_t rows_ = 0;
};

}  // namespace logwake
