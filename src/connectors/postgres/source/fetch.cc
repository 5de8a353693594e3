#include "connectors/postgres/source/fetch.h"

#include <algorithm>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "connectors/postgres/binary_format.h"
#include "connectors/postgres/column_types.h"
#include "connectors/postgres/source/table_read.h"
#include "model/tuple.h"

namespace logwake::postgres {
namespace {

constexpr std::uint32_t text_type = 25;
constexpr std::uint32_t numeric_type = 1700;

// Empty if a column of the key is gone.
std::vector<TableRead::SelectedColumn> key_of(const TableRead& table_read, const SourceSchema& schema) {
  std::vector<TableRead::SelectedColumn> key;
  for (const int id : schema.key) {
    const auto* found = table_read.exists() ? table_read.find(id) : nullptr;
    if (found == nullptr) return {};
    key.push_back(*found);
  }
  return key;
}

std::uint32_t wire_type_id(const SourceColumnType& type) {
  const auto name = wire_type(type.column);
  if (name == "numeric" || (type.money_scale && name != "text")) return numeric_type;
  return name == "text" ? text_type : type.base;
}

// Compares in the column's own type and with that type's own equality, so that its index serves.
std::string equals(Connection& connection, const TableRead::SelectedColumn& column,
                   const std::string& value) {
  const auto type = connection.prepared(
      "SELECT format_type(oid, -1), CASE WHEN typtype = 'b' AND typelem = 0 THEN "
      "typnamespace::regnamespace::text ELSE 'pg_catalog' END FROM pg_type WHERE oid = $1",
      {std::to_string(column.type.base)});
  // A cast would fail on a label that has been renamed.
  if (column.type.is_enum)
    return fmt::format(
        "{0}::{1} = (SELECT label FROM unnest(enum_range(NULL::{1})) label WHERE label::text = {2})",
        column.name, type.text(), value);
  // Text would be read as `money` in the locale's own notation.
  const auto as_number = column.type.money_scale ? "::" + column.type.column.origin.declared : "";
  return fmt::format("{} OPERATOR({}.=) {}{}::{}", column.name, type.text(0, 1), value, as_number,
                     type.text());
}

}  // namespace

void fetch_rows(Server& server, const ReadRequest& table, std::span<const std::string_view> keys,
                bool with_transactions, const std::function<void(const Batch&)>& take) {
  if (keys.empty()) return;
  TableRead table_read{server, table};
  const auto key = key_of(table_read, *table.schema);
  if (key.empty()) return;

  std::vector<std::string> arrays;
  std::vector<std::string> lists;
  std::vector<std::string> names;
  std::vector<std::string> conditions;
  std::vector<std::string_view> rests{std::from_range, keys};
  for (const auto& column : key) {
    std::vector<Cell> cells;
    for (auto& rest : rests) cells.push_back(tuple::take_cell(rest));
    arrays.push_back(encode_array(cells, column.wire_kind, wire_type_id(column.type)));
    names.push_back(fmt::format("k{}", arrays.size()));
    const auto element = table_read.connection().prepared("SELECT format_type($1, -1)",
                                                          {std::to_string(wire_type_id(column.type))});
    lists.push_back(fmt::format("unnest(${}::{}[])", arrays.size(), element.text()));
    conditions.push_back(equals(table_read.connection(), column, "wanted." + names.back()));
  }
  const auto query = fmt::format(
      "SELECT {}, {} FROM {} t WHERE EXISTS (SELECT FROM ROWS FROM ({}) wanted ({}) WHERE {})",
      with_transactions ? "t.xmin::text::bigint" : "0::bigint", table_read.select_list(), table_read.from(),
      absl::StrJoin(lists, ", "), absl::StrJoin(names, ", "), absl::StrJoin(conditions, " AND "));

  RowBuilder rows{table};
  std::string scratch;
  table_read.connection().query_in_parts(
      query, std::vector<std::string_view>{std::from_range, arrays}, [&](const Result& fetched) {
        for (int row = 0; row < fetched.size(); ++row) {
          const auto writer = std::get<std::int64_t>(decode_cell(fetched.view(row, 0), Kind::int64, scratch));
          auto next = [&, column = 0] mutable {
            return fetched.is_null(row, ++column) ? std::nullopt : std::optional{fetched.view(row, column)};
          };
          table_read.append(rows, next, static_cast<std::uint32_t>(writer));
        }
        if (rows.bytes() >= RowBuilder::fetched_batch_bytes) take(rows.finish());
      });
  table_read.end();
  take(rows.finish());
}

void require_key(Server& server, const ReadRequest& table) {
  TableRead table_read{server, table};
  std::vector<std::string> values;
  for (const auto& [name, type, kind] : key_of(table_read, *table.schema))
    values.push_back(type.as_text ? output_text(name) : name);
  if (values.empty()) return;
  const auto bad_key =
      table_read.connection().query(fmt::format("SELECT ROW({0}), num_nulls({0}) > 0 FROM {1} t GROUP BY {0} "
                                                "HAVING count(*) > 1 OR num_nulls({0}) > 0 LIMIT 1",
                                                absl::StrJoin(values, ", "), table_read.from()));
  table_read.end();
  if (bad_key.size() == 0) return;
  const auto names = absl::StrJoin(table.schema->key, ", ",
                                   [&](std::string* out, int id) { *out += table.schema->find(id)->name; });
  throw Error{
      Remedy::intervene,
      bad_key.flag(0, 1)
          ? fmt::format("{} has a row with a null in its key ({})", table.table.name.text(), names)
          : fmt::format("{} has duplicates of the key ({})={}", table.table.name.text(), names,
                        bad_key.text()),
      std::ranges::contains(table.schema->key, origin_column_id)
          ? "correct those rows in the source, or set REPLICA IDENTITY FULL on the table and all that "
            "inherit from it"
          : "correct those rows in the source, or choose another key: for the table"};
}

}  // namespace logwake::postgres
