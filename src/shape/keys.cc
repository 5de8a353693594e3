#include "shape/keys.h"

#include "shape/documents.h"
#include "shape/id.h"
#include "shape/shard_key.h"
#include "shape/tuples/place.h"

namespace logwake {
namespace {

std::size_t place_of(int id, std::span<const Column> columns) {
  return static_cast<std::size_t>(std::ranges::find(columns, id, &Column::id) - columns.begin());
}

std::string_view text_in(const Rows& row, std::size_t column) {
  const Cell cell = row.at(0, column);
  return std::holds_alternative<std::string_view>(cell) ? std::get<std::string_view>(cell) : "";
}

std::optional<std::string> id_key_of(const Layout& layout, const Rows& row) {
  const auto columns = layout.identifying();
  if (const auto json = layout.fields.front().raw ? text_in(row, columns.size() - 1) : ""; !json.empty())
    return key_of_json(json);
  if (std::holds_alternative<std::monostate>(row.at(0, 0))) return std::nullopt;
  const auto type =
      layout.id_type_column ? text_in(row, place_of(*layout.id_type_column, columns)) : layout.first_id_type;
  return key_of_cell(row.at(0, 0), columns.front().type, type);
}

}  // namespace

Rows sink_keys(const Layout& layout, std::span<const std::string_view> keys, const Limits& limits) {
  if (layout.form.documents) return document_ids(layout, keys);
  if (layout.form.tuples) return place_keys(layout, keys);
  const auto columns = layout.id_columns();
  RowsBuilder rows{columns};
  IdConverter ids{limits};
  for (const auto bytes : keys) {
    const auto key = bson::Document{bytes}.first();
    const auto type = id_type(key);
    if (!layout.id_type_column && type != layout.first_id_type) continue;
    const auto converted = ids.convert(key, columns.front().type);
    if (!converted) continue;
    rows.set(0, converted->cell);
    if (layout.id_type_column) rows.set(place_of(*layout.id_type_column, columns), std::string_view{type});
    if (layout.shard_key_column)
      rows.set(place_of(*layout.shard_key_column, columns), std::string_view{spell_shard_key(bytes)});
    rows.end_row();
  }
  return rows.finish();
}

std::optional<std::string> source_key_of(const Layout& layout, const Rows& row) {
  if (layout.form.documents) return source_key_of_id(layout, text_in(row, 0));
  if (layout.form.tuples) return unplace_key(layout, row);
  auto id = id_key_of(layout, row);
  if (!id || !layout.shard_key_column) return id;
  return with_shard_key(*id, text_in(row, place_of(*layout.shard_key_column, layout.id_columns())));
}

}  // namespace logwake
