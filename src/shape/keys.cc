#include "shape/keys.h"

#include "shape/id.h"

namespace logwake {

Rows sink_keys(const Layout& layout, std::span<const std::string_view> keys, const Limits& limits) {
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

std::vector<std::optional<std::string>> source_keys(const Layout& layout, const Rows& rows) {
  const auto columns = layout.identifying();
  std::vector<std::optional<std::string>> keys;
  keys.reserve(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Cell raw = layout.fields.front().raw ? rows.at(row, columns.size() - 1) : Cell{};
    if (const auto* json = std::get_if<std::string_view>(&raw)) {
      keys.push_back(key_of_json(*json));
      continue;
    }
    const auto type =
        layout.id_type_column ? std::get<std::string_view>(rows.at(row, 1)) : layout.first_id_type;
    keys.push_back(key_of_cell(rows.at(row, 0), columns.front().type, type));
  }
  return keys;
}

}  // namespace logwake
