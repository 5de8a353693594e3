#include "shape/keys.h"

#include "shape/id.h"
#include "shape/tuples/place.h"

namespace logwake {

Rows sink_keys(const Layout& layout, std::span<const std::string_view> keys, const Limits& limits) {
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
    if (layout.id_type_column) rows.set(1, std::string_view{type});
    rows.end_row();
  }
  return rows.finish();
}

std::optional<std::string> source_key_of(const Layout& layout, const Rows& row) {
  if (layout.form.tuples) return unplace_key(layout, row);
  const auto columns = layout.identifying();
  const Cell raw = layout.fields.front().raw ? row.at(0, columns.size() - 1) : Cell{};
  if (const auto* json = std::get_if<std::string_view>(&raw)) return key_of_json(*json);
  if (std::holds_alternative<std::monostate>(row.at(0, 0))) return std::nullopt;
  const auto type = layout.id_type_column ? std::get<std::string_view>(row.at(0, 1)) : layout.first_id_type;
  return key_of_cell(row.at(0, 0), columns.front().type, type);
}

}  // namespace logwake
