#include "shape/tuples/place.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "core/error.h"
#include "formats/recast.h"
#include "formats/tuple.h"
#include "shape/filler.h"
#include "shape/tuples/hold.h"
#include "shape/tuples/objects.h"

namespace logwake {
namespace {

class Placer {
 public:
  Placer(Layout& layout, const Limits& limits) : layout_{layout}, limits_{limits}, filler_{layout, limits} {
    const Definition& definition = *layout.definition;
    row_.resize(definition.columns.size());
    for (auto& field : layout.fields) {
      const Column& column = layout.column(field.column);
      const Type from = definition.find(field.source)->type;
      const bool is_native = !limits.system.empty() && column.origin.system == limits.system;
      row_[definition.index_of(field.source)] = {
          .field = &field,
          .from = from,
          .is_key = column.key,
          .may_be_unclean =
              definition.has_unclean_text && (from.kind == Kind::text || from.kind == Kind::json),
          .always_fits = is_native || (from == column.type && !can_misfit(from.kind))};
    }
    for (const int id : definition.key) key_.push_back(row_[definition.index_of(id)]);
    if (layout.form.changelog) objects_.emplace(layout);
  }

  void add(const Change& change, std::int64_t sequence) {
    if (objects_) put_change(*objects_, change, sequence);
    if (const auto row = change.key.empty() && !change.document ? change.before : change.document) {
      put(*row, row_);
    } else if (!change.key.empty()) {
      put(change.key, key_);
    }
    filler_.end_row();
  }

  Shaped finish() { return filler_.finish(); }

 private:
  struct Target {
    Field* field = nullptr;  // Null if the column is not wanted.
    Type from;
    bool is_key = false;
    bool may_be_unclean = false;
    bool always_fits = false;
  };

  void put(std::string_view tuple, const std::vector<Target>& targets) {
    for (const auto& target : targets) {
      const Cell cell = tuple::take_cell(tuple);
      if (target.field == nullptr) continue;
      if (target.is_key && std::holds_alternative<std::monostate>(cell)) refuse_key(target, "null");
      if (target.may_be_unclean && put_likeness(target, cell)) continue;
      target.always_fits ? filler_.set(target.field->column, cell) : fit(target, cell);
    }
  }

  bool put_likeness(const Target& target, const Cell& cell) {
    const auto likeness = likeness_of(cell, target.from.kind);
    if (!likeness) return false;
    const Kind to = filler_.type(*target.field).kind;
    if (!likeness->empty() && (to == Kind::text || to == Kind::json))
      filler_.set(target.field->column, std::string_view{*likeness});
    put_raw(target, cell);
    return true;
  }

  void fit(const Target& target, const Cell& cell) {
    const Type to = filler_.type(*target.field);
    auto fitted = target.from == to ? cell : recast(cell, target.from, to, scratch_);
    if (fitted) fitted = held(*fitted, to, limits_, scratch_);
    if (fitted) {
      filler_.set(target.field->column, *fitted);
      return;
    }
    put_raw(target, cell);
  }

  void put_raw(const Target& target, const Cell& cell) {
    std::string json;
    append_json(json, cell, target.from);
    if (target.is_key) refuse_key(target, json);
    filler_.set_raw(*target.field, json);
  }

  [[noreturn]] void refuse_key(const Target& target, std::string_view value) const {
    throw Error{Remedy::intervene,
                fmt::format("the key column \"{}\" of {} cannot hold {}", target.field->name,
                            layout_.schema.table.text(), value),
                "correct that row in the source, or choose another key: or types: for the table"};
  }

  void put_change(const ObjectWriter& objects, const Change& change, std::int64_t sequence) {
    filler_.set_change(change, sequence);
    if (change.before) {
      scratch_.clear();
      objects.row(scratch_, *change.before);
      Field& before = filler_.own(meta::before, Kind::json);
      const auto likeness = layout_.definition->has_unclean_text
                                ? likeness_of(std::string_view{scratch_}, Kind::json)
                                : std::nullopt;
      filler_.set(before.column, std::string_view{likeness ? *likeness : scratch_});
      if (likeness) filler_.set_raw(before, scratch_);
    }
    if (const auto names = objects.missing(change); !names.empty())
      filler_.set(filler_.own(meta::missing, Kind::text).column, std::string_view{names});
  }

  Layout& layout_;
  const Limits& limits_;
  Filler filler_;
  std::vector<Target> row_;
  std::vector<Target> key_;
  std::optional<ObjectWriter> objects_;
  std::string scratch_;
};

}  // namespace

Shaped place(Layout& layout, std::span<const Change> changes, const Limits& limits,
             std::int64_t first_sequence) {
  Placer placer{layout, limits};
  for (const auto& change : changes) placer.add(change, first_sequence++);
  return placer.finish();
}

Rows place_keys(const Layout& layout, std::span<const std::string_view> keys) {
  const Definition& definition = *layout.definition;
  const auto columns = layout.id_columns();
  RowsBuilder rows{columns};
  std::string scratch;
  for (auto key : keys) {
    // A cell that does not fit is NULL, which no row's key equals.
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Type from = definition.find(definition.key[i])->type;
      rows.set(i, recast(tuple::take_cell(key), from, columns[i].type, scratch).value_or(Cell{}));
    }
    rows.end_row();
  }
  return rows.finish();
}

std::optional<std::string> unplace_key(const Layout& layout, const Rows& row) {
  const Definition& definition = *layout.definition;
  std::string key;
  std::string scratch;
  for (std::size_t i = 0; const auto& column : layout.id_columns()) {
    const auto cell = recast(row.at(0, i), column.type, definition.find(definition.key[i])->type, scratch);
    if (!cell) return std::nullopt;
    tuple::append(key, *cell);
    ++i;
  }
  return key;
}

}  // namespace logwake
