#include "connectors/postgres/sink/write_statements.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "connectors/postgres/binary_format.h"
#include "connectors/postgres/column_types.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

Statement with_sql(Statement rows, std::string sql) {
  rows.sql = std::move(sql);
  return rows;
}

// The rows as a relation `wanted`, whose columns are numbered, as a table's own can have any name.
std::string as_wanted(const Statement& rows) {
  const auto names = absl::StrJoin(std::views::iota(0UZ, rows.parameters.size()), ", c");
  return fmt::format("({}) wanted (c{})", rows.sql, names);
}

// With a plain equality, a plan that was made for a small table could scan it for ever after. An array of one
// can only be looked up in the key's index.
std::string has_wanted_key(const SinkTable& table, std::span<const Column> columns) {
  std::vector<std::string> tests;
  for (const auto& [index, column] : std::views::enumerate(columns)) {
    if (!column.key) continue;
    const auto value = fmt::format("wanted.c{}", index);
    tests.push_back(
        fmt::format("{} {} {}", table.operand(column), table.comparison(column, "="),
                    declared_type(column).ends_with("[]") ? value : "ANY (ARRAY[" + value + "])"));
  }
  return absl::StrJoin(tests, " AND ");
}

std::string delete_wanted(const SinkTable& table, std::span<const Column> columns, const Statement& rows) {
  return fmt::format("DELETE FROM {} t USING {} WHERE {}", table.scope(), as_wanted(rows),
                     has_wanted_key(table, columns));
}

// The source's values go into an identity column too, as they do by COPY.
std::string insert_into(const SinkSchema& schema, const std::string& query) {
  return fmt::format("INSERT INTO {} AS target ({}) OVERRIDING SYSTEM VALUE {}", quote(schema.table),
                     name_list(schema.columns), query);
}

// A row that an update could not reach, or could not make equal, is deleted first.
std::vector<Statement> merge_statements(const SinkTable& table, const Rows& rows) {
  const SinkSchema& schema = table.schema();
  std::vector<std::string> assignments;
  std::vector<std::string> out_of_reach;
  if (table.has_children())
    out_of_reach.push_back(fmt::format("t.tableoid <> {}::regclass", literal(quote(schema.table))));
  for (const auto& [index, column] : std::views::enumerate(schema.columns)) {
    if (column.key) continue;
    if (table.is_identity(column)) {
      out_of_reach.push_back(fmt::format("t.{} IS DISTINCT FROM wanted.c{}", quote(column.name), index));
    } else {
      assignments.push_back(fmt::format("{0} = excluded.{0}", quote(column.name)));
    }
  }
  Statement wanted = select_rows(table, schema.columns, rows);
  std::vector<Statement> statements;
  if (!out_of_reach.empty()) {
    statements.push_back(
        with_sql(wanted, fmt::format("{} AND ({})", delete_wanted(table, schema.columns, wanted),
                                     absl::StrJoin(out_of_reach, " OR "))));
  }
  wanted.sql =
      fmt::format("{} ON CONFLICT ({}) DO {}", insert_into(schema, wanted.sql), name_list(schema.key()),
                  assignments.empty() ? "NOTHING" : "UPDATE SET " + absl::StrJoin(assignments, ", "));
  statements.push_back(std::move(wanted));
  return statements;
}

// Patches without the columns that none of them sets. A column that only some set is followed by a flag.
struct SentColumns {
  SentColumns(const SinkTable& table, const Rows& patches) {
    const auto& all = table.schema().columns;
    std::vector<std::size_t> sent(all.size());
    for (std::size_t row = 0; row < patches.size(); ++row) {
      std::string_view cells = patches[row];
      for (auto& count : sent) count += tuple::take(cells) ? 1 : 0;
    }
    for (const auto& [column, count] : std::views::zip(all, sent)) {
      const auto place = columns.size();
      values.push_back("t." + quote(column.name));
      if (count == 0 && !column.key) continue;
      columns.push_back(column);
      if (count < patches.size()) columns.push_back({.type = {Kind::boolean}});
      values.back() = count < patches.size() ? fmt::format("CASE WHEN wanted.c{} THEN wanted.c{} ELSE {} END",
                                                           place + 1, place, values.back())
                                             : fmt::format("wanted.c{}", place);
    }
    RowsBuilder builder;
    for (std::size_t row = 0; row < patches.size(); ++row) {
      std::string_view cells = patches[row];
      for (std::size_t place = 0; const auto count : sent) {
        const auto cell = tuple::take(cells);
        if (count > 0) builder.set(place++, cell.value_or(Cell{}));
        if (count > 0 && count < patches.size()) builder.set(place++, cell.has_value());
      }
      builder.end_row();
    }
    rows = builder.finish();
  }

  std::vector<Column> columns;
  Rows rows;
  std::vector<std::string> values;  // What each of the table's columns has to become.
};

// An update cannot set an identity column, so a row that needs that is deleted and inserted.
std::vector<Statement> patch_statements(const SinkTable& table, const Rows& patches) {
  const SinkSchema& schema = table.schema();
  const SentColumns sent{table, patches};
  std::vector<std::string> assignments;
  std::vector<std::string> out_of_reach;
  for (const auto& [column, value] : std::views::zip(schema.columns, sent.values)) {
    if (column.key || value.starts_with("t.")) continue;
    if (table.is_identity(column)) {
      out_of_reach.push_back(fmt::format("t.{} IS DISTINCT FROM {}", quote(column.name), value));
    } else {
      assignments.push_back(fmt::format("{} = {}", quote(column.name), value));
    }
  }
  Statement wanted = select_rows(table, sent.columns, sent.rows);
  // Mixed patches seldom make the same statement again.
  wanted.is_repeated =
      std::ranges::none_of(sent.values, [](const auto& value) { return value.starts_with("CASE"); });
  std::vector<Statement> statements;
  if (!out_of_reach.empty()) {
    statements.push_back(with_sql(
        wanted, fmt::format("WITH moved AS ({} AND ({}) RETURNING {}) {}",
                            delete_wanted(table, sent.columns, wanted), absl::StrJoin(out_of_reach, " OR "),
                            absl::StrJoin(sent.values, ", "), insert_into(schema, "TABLE moved"))));
  }
  if (assignments.empty()) return statements;
  wanted.sql =
      fmt::format("UPDATE {} t SET {} FROM {} WHERE {}", table.scope(), absl::StrJoin(assignments, ", "),
                  as_wanted(wanted), has_wanted_key(table, sent.columns));
  statements.push_back(std::move(wanted));
  return statements;
}

// Rows with no key are matched by their text, since some types have no equality and others take 1.0 for 1.00.
// One pass serves all the rows: over those that hash alike, or where there is no such index over the table.
// A ctid finds a row at once, but each partition or child can have a row with the same.
constexpr auto delete_equal = R"(
  WITH doomed AS MATERIALIZED (
    SELECT heap, place FROM (
      SELECT heap, place, copies, row_number() OVER (PARTITION BY row_text) AS nth
      FROM (SELECT tableoid, ctid, ROW({names})::text FROM {table} WHERE {alike}) present (heap, place, row_text)
      JOIN (SELECT ROW({names})::text, count(*) FROM {wanted} GROUP BY 1) gone (row_text, copies) USING (row_text)) equal
    WHERE nth <= copies)
  DELETE FROM {table} WHERE ctid = ANY (ARRAY(SELECT place FROM doomed)) AND (tableoid, ctid) IN (TABLE doomed))";

std::vector<Statement> delete_equal_statements(const SinkTable& table, const Rows& rows) {
  const auto names = name_list(table.schema().columns);
  Statement statement = select_rows(table, table.schema().columns, rows);
  const auto wanted = fmt::format("({}) wanted ({})", statement.sql, names);
  const auto alike = table.row_index().empty() || table.has_children()
                         ? "true"
                         : fmt::format("{0} = ANY (ARRAY(SELECT {0} FROM {1}))", table.row_index(), wanted);
  statement.sql = fmt::format(fmt::runtime(delete_equal), fmt::arg("table", table.scope()),
                              fmt::arg("names", names), fmt::arg("wanted", wanted), fmt::arg("alike", alike));
  constexpr auto choose_join =
      "SELECT set_config('enable_hashjoin', $1, true), set_config('enable_nestloop', $2, true)";
  return {{choose_join, {"on", "off"}}, std::move(statement), {choose_join, {"off", "on"}}};
}

}  // namespace

Statement select_rows(const SinkTable& table, std::span<const Column> columns, const Rows& rows,
                      std::size_t first_parameter) {
  std::vector<std::string> values;
  for (const auto& column : columns) {
    const auto element =
        fmt::format("unnest(${}::{}[])", first_parameter + values.size(), plain_type(wire_kind(column)).name);
    values.push_back(table.stored(column, from_plain(column, element)));
  }
  return {.sql = "SELECT " + absl::StrJoin(values, ", "),
          .parameters = encode_columns(columns, rows),
          .is_binary = true};
}

bool takes_copy(const SinkTable& table) {
  return (table.schema().key().empty() || !table.has_children()) && table.user_types().empty() &&
         std::ranges::all_of(table.schema().columns,
                             [](const Column& column) { return wire_type(column) == declared_type(column); });
}

std::vector<Statement> write_statements(const SinkTable& table, WriteAction action, const Rows& rows) {
  const SinkSchema& schema = table.schema();
  const auto key = schema.key();
  if (action == WriteAction::patch) return patch_statements(table, rows);
  if (action == WriteAction::remove && key.empty()) return delete_equal_statements(table, rows);
  // The key's index does not see the rows of children.
  if (action != WriteAction::remove && !key.empty() && (action == WriteAction::merge || table.has_children()))
    return merge_statements(table, rows);
  std::vector<Statement> statements;
  Statement& wanted =
      statements.emplace_back(select_rows(table, action == WriteAction::remove ? key : schema.columns, rows));
  wanted.sql =
      action == WriteAction::remove ? delete_wanted(table, key, wanted) : insert_into(schema, wanted.sql);
  return statements;
}

}  // namespace logwake::postgres
