#include "connectors/postgres/sink/refused_row.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "connectors/postgres/sql.h"
#include "formats/cell_text.h"

namespace logwake::postgres {
namespace {

Rows slice_of(const Rows& rows, std::size_t begin, std::size_t end) {
  RowsBuilder slice;
  for (std::size_t row = begin; row < end; ++row) slice.add_row(rows[row]);
  return slice.finish();
}

std::string row_by_key(const Rows& rows, std::size_t row, std::span<const Column> columns,
                       std::span<const Column> key) {
  if (key.empty()) return "a row";
  std::vector<std::string> values;
  for (const auto& column : key) {
    const auto index = std::ranges::find(columns, column.id, &Column::id) - columns.begin();
    const Cell cell = rows.at(row, static_cast<std::size_t>(index));
    values.push_back(column.name + " = " + (cell == Cell{} ? "NULL" : cell_to_text(cell, column.type.kind)));
  }
  return "the row with " + absl::StrJoin(values, " and ");
}

// The server names the row's partition, which cannot drop what it inherits from a table above it.
std::optional<Violation> inherited_from(Session& session, const Violation& violation) {
  if (violation.table.name.empty()) return std::nullopt;
  const auto found = session.query(R"(
      WITH RECURSIVE up (id, name, depth) AS (
        SELECT to_regclass($1)::oid, $2::name, 0
        UNION ALL
        SELECT parent.inhparent, coalesce(index.relname, up.name), depth + 1
        FROM up JOIN pg_inherits parent ON parent.inhrelid = up.id
        LEFT JOIN LATERAL (
          SELECT above.relname FROM pg_index JOIN pg_class own ON own.oid = indexrelid
          JOIN pg_inherits ON inhrelid = indexrelid JOIN pg_class above ON above.oid = inhparent
          WHERE indrelid = up.id AND own.relname = up.name) index ON true
        WHERE index.relname IS NOT NULL
           OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = parent.inhparent AND conname = up.name)
           OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = parent.inhparent AND attname = $3 AND attnotnull))
      SELECT nspname, relname, name FROM up JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
      WHERE depth > 0 ORDER BY depth DESC LIMIT 1)",
                                   {quote(violation.table), violation.constraint, violation.column});
  if (found.size() == 0) return std::nullopt;
  return Violation{.table = {.space = found.text(0, 0), .name = found.text(0, 1)},
                   .constraint = found.text(0, 2),
                   .column = violation.column};
}

std::string fix_for_row(Session& session, const ServerError& error, const SinkTable& table) {
  if (const auto declared = inherited_from(session, error.violation())) return declared->fix(error.state());
  if (!error.state().starts_with("22") || table.user_types().empty()) return error.fix();
  const auto types = absl::StrJoin(table.user_types(), ", ", [](std::string* out, const auto& entry) {
    *out += fmt::format("{} is {}", quote(entry.first), entry.second.name);
  });
  return fmt::format("alter the sink's types as the source's were, as with {} ({})",
                     error.state() == "22P02" ? "ALTER TYPE ... ADD VALUE" : "ALTER TABLE ... ALTER ... TYPE",
                     types);
}

}  // namespace

std::optional<ServerError> try_write(Session& session, const SinkTable& table, WriteAction action,
                                     const Rows& rows) {
  auto statements = write_statements(table, action, rows);
  statements.insert(statements.begin(), {"SAVEPOINT write"});
  statements.push_back({"RELEASE write"});
  session.send_all(statements);
  auto error = session.receive_all().error;
  if (error && error->remedy() == Remedy::retry) throw error->without_values();
  if (error) session.run("ROLLBACK TO write; RELEASE write");
  return error;
}

Error explain_refusal(Session& session, const SinkTable& table, WriteAction action, const Rows& rows,
                      const ServerError& why) {
  const auto name = table.schema().table.text();
  const auto key = table.schema().key();
  const bool removes_keys = action == WriteAction::remove && !key.empty();
  const auto& columns = removes_keys ? key : table.schema().columns;
  const auto attempt = [&](std::size_t begin, std::size_t end) {
    return try_write(session, table, action, slice_of(rows, begin, end));
  };
  if (const auto error = attempt(0, 0))
    return {Remedy::intervene, fmt::format("cannot write to {}. {}", name, error->what()), error->fix()};
  // Rows that are taken stay written, since a later one may clash with them.
  std::size_t begin = 0;
  for (std::size_t end = rows.size(); end - begin > 1;) {
    const auto middle = begin + ((end - begin) / 2);
    (attempt(begin, middle) ? end : begin) = middle;
  }
  const auto error = attempt(begin, begin + 1);
  if (!error) {
    return {Remedy::intervene,
            fmt::format("{}: the sink refuses a set of rows, though none alone. {}", name,
                        why.without_values().what()),
            why.without_values().fix()};
  }
  const auto cleaned = error->without_values();
  const auto row = row_by_key(rows, begin, columns, key);
  const Error refusal{Remedy::intervene,
                      fmt::format("{}: the sink refuses {}. {}", name, row, cleaned.what()),
                      fix_for_row(session, cleaned, table)};
  return removes_keys ? refusal : refusal.at({.key = row, .sink_row = std::string{rows[begin]}});
}

}  // namespace logwake::postgres
