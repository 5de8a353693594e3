#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/batch.h"
#include "core/limits.h"
#include "core/rows.h"
#include "shape/layout.h"
#include "shape/shape.h"

namespace logwake {

// Fills rows of a table's layout, adding Logwake's own columns to it when they are first needed.
class Filler {
 public:
  Filler(Layout& layout, const Limits& limits);

  Type type(const Field& field) const { return layout_.schema.columns[index(field.column)].type; }
  bool is_set(const Field& field) const { return rows_.is_set(index(field.column)); }
  void set(int column, const Cell& cell) { rows_.set(index(column), cell); }

  // For a value that the field's column cannot hold.
  void set_raw(Field& field, std::string_view json);

  Field& own(std::string_view name, Kind kind);

  // What a changelog tells of every change.
  void set_change(const Change& change, std::int64_t sequence);

  void end_row() { rows_.end_row(); }
  Shaped finish() { return {.rows = rows_.finish(), .misfits = misfits_}; }

 private:
  std::size_t index(int column) const { return indexes_[static_cast<std::size_t>(column)]; }
  void add_new_columns();

  Layout& layout_;
  const Limits& limits_;
  RowsBuilder rows_{{}};
  std::vector<std::size_t> indexes_;  // By column id.
  std::int64_t misfits_ = 0;
};

}  // namespace logwake
