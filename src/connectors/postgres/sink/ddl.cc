#include "connectors/postgres/sink/ddl.h"

#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/log.h"
#include "base/random_id.h"
#include "connectors/postgres/column_types.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/sink/catalog.h"
#include "connectors/postgres/sink/keyless_index.h"
#include "connectors/postgres/sink/retype.h"
#include "connectors/postgres/sink/table_lock.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

void alter(Connection& connection, const TableName& table, const std::vector<std::string>& actions) {
  if (actions.empty()) return;
  lock_exclusively(connection, table);
  connection.run(fmt::format("ALTER TABLE {} {}", quote(table), absl::StrJoin(actions, ", ")));
}

void drop(Connection& connection, const TableName& table, const std::vector<std::string>& actions,
          std::string_view reason) {
  try {
    alter(connection, table, actions);
  } catch (const ServerError& error) {
    if (error.state() != sqlstate::dependent_objects) throw;
    throw Error{Remedy::intervene,
                fmt::format("cannot alter {}, though {}. {}", table.text(), reason, error.what()),
                "drop what depends on it, and put that back once the table has resumed"};
  }
}

// The default name, `<table>_pkey`, could be what the next collection is called.
std::string primary_key(std::span<const Column> key) {
  return fmt::format("CONSTRAINT logwake_key_{} PRIMARY KEY ({})", random_id(), name_list(key));
}

void set_primary_key(Connection& connection, const SinkSchema& schema) {
  const auto wanted = schema.key();
  const auto actual = connection.prepared(R"(
    SELECT conname, attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
    WHERE conrelid = $1::regclass AND contype = 'p' ORDER BY array_position(conkey, attnum))",
                                          {quote(schema.table)});
  if (std::ranges::equal(wanted, actual.column(1), {}, &Column::name)) return;
  if (actual.size() > 0) {
    drop(connection, schema.table, {"DROP CONSTRAINT " + quote(actual.text())},
         fmt::format("its key has to become ({})", name_list(wanted)));
    std::vector<std::string> actions;
    for (const auto& column : actual.column(1))
      actions.push_back(fmt::format("ALTER {} DROP NOT NULL", quote(column)));
    alter(connection, schema.table, actions);
  }
  if (wanted.empty()) return;
  alter(connection, schema.table, {"ADD " + primary_key(wanted)});
  drop_row_index(connection, schema.table);
}

// Each column goes by way of a temporary name, as names can be swapped.
void rename_columns(Connection& connection, const SinkSchema& before, const SinkSchema& after) {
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
  const auto used = fmt::format("SELECT FROM {} WHERE {} IS NOT NULL LIMIT 1",
                                row_scope_of(connection, table).sql, quote(column.name));
  if (!connection.finds_rows(used)) return;
  throw Error{
      Remedy::intervene,
      fmt::format("the source has a new field {0}, and {1} already has a column {0} with other values",
                  quote(column.name), table.text()),
      "rename or drop that column, or leave the field out with exclude:"};
}

// `money` is stored as a whole number, which a reader's lc_monetary gives its decimals. Logwake writes two.
std::string type_for(Session& session, const Column& column) {
  auto type = declared_type(column);
  if (!type.starts_with("money")) return type;
  session.run("SET LOCAL lc_monetary TO DEFAULT");
  const bool has_two_decimals = session.query("SELECT scale(0::money::numeric) = 2").flag();
  session.run("SET LOCAL lc_monetary = 'C'");
  return has_two_decimals ? type : numeric_for_money(type);
}

bool can_keep_type(Session& session, const ColumnType& actual, const Column& column) {
  const auto type = type_for(session, column);
  if (type != declared_type(column)) return actual.name == type;
  return actual.name == type || session.user_types.find(session, actual, column);
}

// Gives Logwake's type to a column that was there before Logwake needed it.
Retyping replace_users_type(Session& session, const TableName& table, const Column& column,
                            const std::string& actual, std::string expression) {
  const auto type = type_for(session, column);
  log::warn(fmt::format("{}: the column {} becomes {}, as {} would not keep the source's values as they are",
                        table.text(), quote(column.name), type, actual));
  return {.column = column.name, .from = actual, .to = type, .expression = std::move(expression)};
}

// The retyping, if any, for a column whose type in the source may have changed. Logwake's own type follows
// the source's exactly.
std::optional<Retyping> follow_type(Session& session, const TableFacts& facts, const Column& old,
                                    const Column& column) {
  if (declared_type(old) == declared_type(column)) return std::nullopt;
  auto type = type_for(session, column);
  const auto actual = facts.types.find(column.name);
  if (actual != facts.types.end() && actual->second.name != declared_type(old) &&
      can_keep_type(session, actual->second, column)) {
    if (widens(old, column)) return std::nullopt;
    type = actual->second.name;
  }
  return Retyping{.column = column.name,
                  .from = old.type.name(),
                  .to = type,
                  .expression = conversion_sql(column, old),
                  .can_be_pinned = old.type.can_be_pinned() && old.type != column.type && !column.key};
}

// The retyping, if any, that lets a new column take over an unused one of the user's.
std::optional<Retyping> reuse_column(Session& session, const TableName& table, const ColumnType& actual,
                                     const Column& column) {
  require_unused(session, table, column);
  const auto initial = column.initial.transform(literal).value_or("NULL");
  if (!can_keep_type(session, actual, column))
    return replace_users_type(session, table, column, actual.name, initial);
  if (!column.initial || table_state(session, table) != SinkTableState::filled) return std::nullopt;
  return Retyping{.column = column.name, .from = actual.name, .to = actual.name, .expression = initial};
}

}  // namespace

Statement create_table(Session& session, const SinkSchema& schema) {
  std::vector<std::string> parts;
  for (const auto& column : schema.columns)
    parts.push_back(fmt::format("{} {}", quote(column.name), type_for(session, column)));
  if (const auto key = schema.key(); !key.empty()) parts.push_back(primary_key(key));
  // Room on each page lets an update stay there, and leave the indexes alone.
  return {.sql = fmt::format("CREATE TABLE {} ({}) WITH (fillfactor = 90)", quote(schema.table),
                             absl::StrJoin(parts, ", ")),
          .is_repeated = false};
}

void prepare_table(Session& session, const SinkSchema& schema) {
  drop_row_index(session, schema.table);
  alter_table(session, {.table = schema.table}, schema);
}

std::vector<Column> adopt_table(Session& session, const TableName& table, std::span<const Column> known) {
  drop_row_index(session, table);
  const auto found = session.query(R"(
    SELECT attname, attnotnull,
           CASE WHEN typname IN ('int2', 'int4') THEN 'bigint'
                WHEN typname = 'float4' THEN 'double precision'
                WHEN typname IN ('date', 'timestamp') THEN 'timestamptz'
                WHEN typname = 'json' THEN 'jsonb'
                WHEN typname IN ('bool', 'int8', 'float8', 'numeric', 'bytea', 'uuid', 'timestamptz', 'jsonb') THEN typname::text
                ELSE 'text' END
    FROM pg_attribute JOIN pg_type t
      ON t.oid = (SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE oid END FROM pg_type WHERE oid = atttypid)
    WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum)",
                                   {quote(table)});
  const auto facts = read_table_facts(session, table);
  std::vector<Column> columns;
  std::vector<Retyping> retypings;
  std::vector<std::string> actions;
  for (int row = 0; row < found.size(); ++row) {
    Column column{.name = found.text(row, 0), .type = Type::parse(found.view(row, 2)).value_or(Type{})};
    column.key = std::ranges::contains(facts.key, column.name);
    if (found.flag(row, 1) && !column.key)
      actions.push_back(fmt::format("ALTER {} DROP NOT NULL", quote(column.name)));
    const auto namesake = std::ranges::find(known, column.name, &Column::name);
    // A SQL table's mirror leaves the columns alone that are not its own.
    if (!known.empty() && namesake == known.end()) continue;
    if (namesake != known.end())
      column = {.name = column.name, .type = namesake->type, .key = column.key, .origin = namesake->origin};
    if (const auto& actual = facts.types.at(column.name); !can_keep_type(session, actual, column)) {
      retypings.push_back(replace_users_type(
          session, table, column, actual.name,
          fmt::format("{}{}::{}", quote(column.name), known.empty() ? "" : "::text", declared_type(column))));
    }
    columns.push_back(std::move(column));
  }
  alter(session, table, actions);
  retype(session, table, retypings);
  return columns;
}

void alter_table(Session& session, const SinkSchema& before, const SinkSchema& after) {
  std::vector<std::string> dropped;
  std::vector<std::string> actions;
  std::vector<std::string> afterwards;
  std::vector<Retyping> retypings;
  for (const auto& column : before.columns) {
    if (after.find(column.id) == nullptr) dropped.push_back("DROP IF EXISTS " + quote(column.name));
  }
  drop(session, after.table, dropped, "a column is gone or no longer selected");
  rename_columns(session, before, after);
  const auto facts = read_table_facts(session, after.table);
  for (const auto& column : after.columns) {
    const Column* old = before.find(column.id);
    if (old != nullptr || facts.types.contains(column.name)) {
      const auto retyping = old != nullptr
                                ? follow_type(session, facts, *old, column)
                                : reuse_column(session, after.table, facts.types.at(column.name), column);
      if (retyping) retypings.push_back(*retyping);
      continue;
    }
    actions.push_back(fmt::format("ADD {} {}", quote(column.name), type_for(session, column)));
    if (!column.initial) continue;
    actions.back() += " DEFAULT " + literal(*column.initial);
    if (declared_type(column).starts_with("money")) actions.back() += "::" + declared_type(column);
    afterwards.push_back(fmt::format("ALTER {} DROP DEFAULT", quote(column.name)));
  }

  alter(session, after.table, actions);
  alter(session, after.table, afterwards);
  retype(session, after.table, retypings);
  set_primary_key(session, after);
}

void rename_table(Connection& connection, const TableName& from, const TableName& to) {
  alter(connection, from, {"RENAME TO " + quote(to.name)});
}

// TRUNCATE blocks readers and waits for them, and is refused while a foreign key points at the table.
void empty_table(Connection& connection, const TableName& table, RowRemover::Readers readers) {
  const bool truncates =
      readers == RowRemover::Readers::may_wait &&
      !connection.finds_rows("SELECT FROM pg_constraint WHERE confrelid = $1::regclass", {quote(table)}) &&
      try_lock_exclusively(connection, table);
  connection.run((truncates ? "TRUNCATE " : "DELETE FROM ") + row_scope_of(connection, table).sql);
}

}  // namespace logwake::postgres
