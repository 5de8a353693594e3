#include "connectors/postgres/sink/tables.h"

#include <ranges>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "connectors/postgres/columns.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/sink/catalog.h"
#include "connectors/postgres/sink/retype.h"
#include "connectors/postgres/sink/views.h"
#include "connectors/postgres/sql.h"
#include "core/random_id.h"

namespace logwake::postgres {
namespace {

struct Retyping {
  std::string column;
  std::string from;
  std::string to;
  std::string expression;
};

void alter(Connection& connection, const TableName& table, const std::vector<std::string>& actions) {
  if (!actions.empty())
    connection.run(fmt::format("ALTER TABLE {} {}", quote(table), absl::StrJoin(actions, ", ")));
}

void drop(Connection& connection, const TableName& table, const std::vector<std::string>& actions,
          std::string_view reason) {
  try {
    alter(connection, table, actions);
  } catch (const ServerError& error) {
    if (error.state() != state::dependent_objects) throw;
    throw Error{Remedy::intervene,
                fmt::format("cannot alter {}, though {}. {}", table.text(), reason, error.what()),
                "drop what depends on it, run Logwake again, and then put that back"};
  }
}

// All at once, since each statement rewrites the table.
void retype(Connection& connection, const TableName& table, const std::vector<Retyping>& retypings) {
  if (retypings.empty()) return;
  std::vector<std::string> columns;
  std::vector<std::string> actions;
  std::vector<std::string> changes;
  std::vector<std::string> pins;
  for (const auto& [column, from, to, expression] : retypings) {
    columns.push_back(column);
    actions.push_back(fmt::format("ALTER {} TYPE {} USING {}", quote(column), to, expression));
    changes.push_back(fmt::format("{} to {}", quote(column), to));
    pins.push_back(fmt::format("{}: {}", quote(column), from));
  }
  DependentViews views{connection, table, columns};
  try {
    views.drop();
    alter(connection, table, actions);
    views.recreate();
  } catch (const ServerError& error) {
    if (error.remedy() == Remedy::retry) throw;
    const auto names = views.names();
    throw Error{
        Remedy::intervene,
        fmt::format("cannot change {} in {}{}{}. {}", absl::StrJoin(changes, ", "), table.text(),
                    names.empty() ? "" : " and keep the views ", absl::StrJoin(names, ", "), error.what()),
        fmt::format("change or drop what depends on it, or keep the type with types: {{{}}} on the table, "
                    "which puts other values in a __raw column",
                    absl::StrJoin(pins, ", "))};
  }
}

// The default name, `<table>_pkey`, could be what the next collection is called.
void set_primary_key(Connection& connection, const Schema& schema) {
  const auto wanted = schema.key();
  const auto actual = primary_key(connection, schema.table);
  if (std::ranges::equal(wanted, actual.columns, {}, &Column::name)) return;
  if (!actual.constraint.empty()) {
    drop(connection, schema.table, {"DROP CONSTRAINT " + quote(actual.constraint)},
         fmt::format("its key has to become ({})", name_list(wanted)));
    std::vector<std::string> actions;
    for (const auto& column : actual.columns)
      actions.push_back(fmt::format("ALTER {} DROP NOT NULL", quote(column)));
    alter(connection, schema.table, actions);
  }
  if (wanted.empty()) return;
  const auto suffix = connection.query("SELECT left(gen_random_uuid()::text, 8)").text();
  alter(connection, schema.table,
        {fmt::format("ADD CONSTRAINT logwake_key_{} PRIMARY KEY ({})", suffix, name_list(wanted))});
}

// Each by way of a name of its own, as names can be swapped.
void rename_columns(Connection& connection, const Schema& before, const Schema& after) {
  std::vector<std::string> steps;
  for (const auto& column : after.columns) {
    const Column* old = before.find(column.id);
    if (old == nullptr || old->name == column.name) continue;
    const auto interim = quote("logwake_" + random_id());
    alter(connection, after.table, {fmt::format("RENAME {} TO {}", quote(old->name), interim)});
    steps.push_back(fmt::format("RENAME {} TO {}", interim, quote(column.name)));
  }
  for (const auto& step : steps) alter(connection, after.table, {step});
}

void require_unused(Connection& connection, const TableName& table, const Column& column) {
  const auto used =
      fmt::format("SELECT FROM {} WHERE {} IS NOT NULL LIMIT 1", quote(table), quote(column.name));
  if (connection.query(used).size() == 0) return;
  throw Error{
      Remedy::intervene,
      fmt::format("the source has a new field {0}, and {1} already has a column {0} with other values",
                  quote(column.name), table.text()),
      "rename or drop that column, or leave the field out with exclude:"};
}

}  // namespace

void create_table(Connection& connection, const Schema& schema) {
  ensure_schema(connection, schema.table.space);
  // Room on each page lets an update stay there, and leave the indexes alone.
  if (!relation_kind(connection, schema.table))
    connection.run(fmt::format("CREATE TABLE {} () WITH (fillfactor = 90)", quote(schema.table)));
  alter_table(connection, {.table = schema.table}, schema);
}

std::vector<Column> adopt_table(Connection& connection, const TableName& table,
                                std::span<const Column> known) {
  const auto found = connection.query(R"(
    SELECT attname, format_type(atttypid, atttypmod), attnotnull,
           CASE WHEN typname IN ('int2', 'int4') THEN 'bigint'
                WHEN typname = 'float4' THEN 'double precision'
                WHEN typname IN ('date', 'timestamp') THEN 'timestamptz'
                WHEN typname = 'json' THEN 'jsonb'
                WHEN typname IN ('bool', 'int8', 'float8', 'numeric', 'bytea', 'uuid', 'timestamptz', 'jsonb') THEN typname::text
                ELSE 'text' END
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum)",
                                      {quote(table)});
  const auto key = primary_key(connection, table).columns;
  std::vector<Column> columns;
  std::vector<Retyping> retypings;
  std::vector<std::string> actions;
  for (int row = 0; row < found.size(); ++row) {
    Column column{.name = found.text(row, 0), .type = Type::parse(found.view(row, 3)).value_or(Type{})};
    column.key = std::ranges::contains(key, column.name);
    const auto namesake = std::ranges::find(known, column.name, &Column::name);
    if (namesake != known.end())
      column = {.name = column.name, .type = namesake->type, .key = column.key, .origin = namesake->origin};
    if (const auto type = declared_type(column);
        type != found.view(row, 1) && (known.empty() || namesake != known.end())) {
      retypings.emplace_back(
          column.name, found.text(row, 1), type,
          fmt::format("{}{}::{}", quote(column.name), known.empty() ? "" : "::text", type));
    }
    if (found.flag(row, 2) && !column.key)
      actions.push_back(fmt::format("ALTER {} DROP NOT NULL", quote(column.name)));
    // A SQL table's mirror leaves the columns alone that are not its own.
    if (known.empty() || namesake != known.end()) columns.push_back(std::move(column));
  }
  alter(connection, table, actions);
  retype(connection, table, retypings);
  return columns;
}

void alter_table(Connection& connection, const Schema& before, const Schema& after) {
  std::vector<std::string> dropped;
  std::vector<std::string> actions;
  std::vector<std::string> afterwards;
  std::vector<Retyping> retypings;
  for (const auto& column : before.columns) {
    if (after.find(column.id) == nullptr) dropped.push_back("DROP IF EXISTS " + quote(column.name));
  }
  drop(connection, after.table, dropped, "a column is gone or no longer selected");
  rename_columns(connection, before, after);
  const auto actual = column_types(connection, after.table);
  for (const auto& column : after.columns) {
    const auto type = declared_type(column);
    if (const Column* old = before.find(column.id)) {
      if (declared_type(*old) != type)
        retypings.emplace_back(column.name, old->type.name(), type, retyped(column, *old));
    } else if (const auto existing = actual.find(column.name); existing != actual.end()) {
      require_unused(connection, after.table, column);
      if (existing->second == type && !column.initial) continue;
      retypings.emplace_back(column.name, existing->second, type,
                             column.initial.transform(literal).value_or("NULL"));
    } else {
      actions.push_back(fmt::format("ADD {} {}", quote(column.name), type));
      if (!column.initial) continue;
      actions.back() += " DEFAULT " + literal(*column.initial);
      afterwards.push_back(fmt::format("ALTER {} DROP DEFAULT", quote(column.name)));
    }
  }

  alter(connection, after.table, actions);
  alter(connection, after.table, afterwards);
  retype(connection, after.table, retypings);
  set_primary_key(connection, after);
}

void rename_table(Connection& connection, const TableName& from, const TableName& to) {
  alter(connection, from, {"RENAME TO " + quote(to.name)});
}

// TRUNCATE is refused while a foreign key points at the table.
void truncate_table(Connection& connection, const TableName& table) {
  const bool referenced =
      connection.query("SELECT FROM pg_constraint WHERE confrelid = $1::regclass", {quote(table)}).size() > 0;
  connection.run((referenced ? "DELETE FROM " : "TRUNCATE ") + quote(table));
}

}  // namespace logwake::postgres
