#include "connectors/postgres/sink/catalog.h"

#include <ranges>

#include <fmt/format.h>

#include "connectors/postgres/locks.h"
#include "connectors/postgres/sink/keyless_index.h"
#include "connectors/postgres/sink/session.h"
#include "connectors/postgres/sink/store.h"
#include "connectors/postgres/sink/table_lock.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {

namespace {

// These two are expressions on a table's row `c` of pg_class. Any change to a column gives it a new `xmin`.
constexpr auto trigger_test = R"(
  CASE WHEN relhastriggers OR relkind = 'p' THEN EXISTS (
    SELECT FROM pg_trigger WHERE tgenabled = 'O'
      AND tgrelid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) || c.oid)) END)";

constexpr auto stamp_parts = R"(
  c.oid, relhassubclass, (SELECT sum(xmin::text::int8) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
  (SELECT sum(indexrelid::int8 + indisprimary::int) FROM pg_index WHERE indrelid = c.oid))";

std::string stamp_expression() { return fmt::format("concat_ws(' ', {}, {})", stamp_parts, trigger_test); }

constexpr auto list_facts = R"(
  WITH whole AS MATERIALIZED (
    SELECT c.oid AS id, relkind = 'r' AND relhassubclass AS has_children, {} AS has_triggers, {} AS stamp,
           (SELECT conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p') AS key,
           (SELECT min(pg_get_expr(indexprs, indrelid)) FROM pg_index
            WHERE indrelid = c.oid AND indisvalid AND indexprs IS NOT NULL
              AND starts_with((SELECT relname FROM pg_class WHERE oid = indexrelid), '{}')) AS row_index
    FROM pg_class c WHERE c.oid = $1::regclass)
  SELECT attname, format_type(atttypid, atttypmod), atttypid, atttypmod, has_children,
         array_position(key, attnum) AS place, attidentity = 'a', has_triggers, row_index, stamp
  FROM whole, LATERAL (SELECT * FROM pg_attribute WHERE attrelid = id OFFSET 0) columns
  WHERE attnum > 0 AND NOT attisdropped ORDER BY place)";

}  // namespace

Statement find_relation(const TableName& table) {
  return {R"(
    SELECT relkind, relkind = 'r' AND relhassubclass,
           pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'USAGE'), relhastriggers OR relkind = 'p'
    FROM pg_class WHERE relname = $2 AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1))",
          {table.space, table.name}};
}

std::optional<char> relation_kind(Connection& connection, const TableName& table) {
  const auto found = connection.query(find_relation(table));
  return found.size() == 0 ? std::nullopt : std::optional{found.text().front()};
}

SinkTableState table_state(Connection& connection, const TableName& table) {
  if (!relation_kind(connection, table)) return SinkTableState::absent;
  const auto any_row = fmt::format("SELECT FROM {} LIMIT 1", row_scope_of(connection, table).sql);
  return connection.finds_rows(any_row) ? SinkTableState::filled : SinkTableState::empty;
}

std::map<TableName, SinkTableState> table_states(Connection& connection, std::span<const TableName> tables) {
  std::map<TableName, SinkTableState> states;
  std::vector<TableName> plain;
  for (const auto& [table, found] : std::views::zip(tables, query_each(connection, tables, find_relation))) {
    if (found.size() == 0) {
      states[table] = SinkTableState::absent;
    } else if (found.view(0, 0) == "r" && !found.flag(0, 1)) {
      plain.push_back(table);
    }
  }
  const auto any_row = [](const TableName& table) {
    return Statement{.sql = fmt::format("SELECT FROM {} LIMIT 1", quote(table)), .is_repeated = false};
  };
  for (const auto& [table, rows] : std::views::zip(plain, query_each(connection, plain, any_row)))
    states[table] = rows.size() > 0 ? SinkTableState::filled : SinkTableState::empty;
  return states;
}

Statement ask_for_facts(const TableName& table) {
  return {fmt::format(list_facts, trigger_test, stamp_expression(), row_index_prefix), {quote(table)}};
}

// The comment is for whoever finds the error in the server's log.
std::string require_stamps(std::string_view names, std::string_view stamps) {
  return fmt::format(R"(/* Logwake: this fails if a table was altered, and the write is then made anew */
    SELECT 1 / (count(*) = 0)::int FROM unnest({}::text[], {}::text[]) known (name, stamp)
    WHERE stamp IS DISTINCT FROM (SELECT {} FROM pg_class c WHERE c.oid = known.name::regclass))",
                     names, stamps, stamp_expression());
}

TableFacts read_table_facts(Connection& connection, const TableName& table) {
  return facts_in(connection.query(ask_for_facts(table)));
}

TableFacts facts_in(const Result& answer) {
  TableFacts facts;
  for (int row = 0; row < answer.size(); ++row) {
    facts.types[answer.text(row, 0)] = {.name = answer.text(row, 1),
                                        .id = answer.number<std::uint32_t>(row, 2),
                                        .modifier = answer.number<std::int32_t>(row, 3)};
    if (answer.flag(row, 6)) facts.identities.insert(answer.text(row, 0));
    if (!answer.is_null(row, 5)) facts.key.push_back(answer.text(row, 0));
  }
  if (answer.size() == 0) return facts;
  facts.may_have_children = answer.flag(0, 4);
  facts.has_triggers = answer.flag(0, 7);
  facts.row_index = answer.text(0, 8);
  facts.stamp = answer.text(0, 9);
  return facts;
}

bool has_views(Connection& connection, const TableName& table) {
  return connection.finds_rows(R"(
    SELECT FROM pg_depend
    WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = $1::regclass)",
                               {quote(table)});
}

// IF NOT EXISTS would ask for the right to create schemas even where there is one, and can lose a race.
void ensure_schema(Connection& connection, const std::string& schema) {
  constexpr auto find_schema = "SELECT FROM pg_namespace WHERE nspname = $1";
  if (connection.finds_rows(find_schema, {schema})) return;
  connection.run(Session::wait_for_locks);
  connection.query("SELECT pg_advisory_xact_lock(hashtextextended('logwake schema ' || $1, 0))", {schema});
  connection.run(fmt::format("SET LOCAL {}", brief_lock_wait));
  if (!connection.finds_rows(find_schema, {schema})) connection.run("CREATE SCHEMA " + quote(schema));
}

RowScope row_scope_of(Connection& connection, const TableName& table) {
  const auto heaps = connection.prepared(R"(
    WITH RECURSIVE tree (id) AS (
      SELECT $1::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = id)
    SELECT id, nspname, relname, id <> $1::regclass AND NOT relispartition, $1::regclass::oid
    FROM tree JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'r')",
                                         {quote(table)});
  RowScope scope{.sql = quote(table)};
  for (int row = 0; row < heaps.size(); ++row) {
    const TableName heap{.space = heaps.text(row, 1), .name = heaps.text(row, 2)};
    if (heaps.flag(row, 3) && Store::exists(connection) && Store::owner_of(connection, heap))
      return {.sql = "ONLY " + quote(table), .heaps = {{heaps.number<std::uint32_t>(row, 4), quote(table)}}};
    scope.heaps[heaps.number<std::uint32_t>(row, 0)] = quote(heap);
  }
  return scope;
}

}  // namespace logwake::postgres
