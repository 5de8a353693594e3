#include "connectors/postgres/sink/check.h"

#include <ranges>
#include <set>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "connectors/kit/check_each.h"
#include "connectors/kit/ownership_errors.h"
#include "connectors/postgres/connection_limit.h"
#include "connectors/postgres/sink/catalog.h"
#include "connectors/postgres/sink/store.h"
#include "connectors/postgres/sink/table_lock.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

// The triggers and foreign keys that would act on a write by an ordinary session.
constexpr auto list_active_triggers = R"(
        SELECT DISTINCT coalesce(conname, tgname) FROM pg_trigger LEFT JOIN pg_constraint c ON c.oid = tgconstraint
        WHERE tgrelid = ANY (ARRAY(SELECT relid FROM pg_partition_tree($1::regclass)) || $1::regclass)
          AND tgenabled = 'O' ORDER BY 1)";

// One for a commit, and one for the heartbeat or a read beside it.
constexpr int fewest_sessions = 2;

std::vector<Error> check_database(Connection& connection) {
  const auto facts = connection.query(R"(
    SELECT quote_ident(current_database()), current_setting('server_encoding'),
           current_setting('transaction_read_only')::boolean)");
  const auto database = facts.text(0, 0);
  std::vector<Error> problems;
  if (facts.text(0, 1) != "UTF8") {
    problems.emplace_back(Remedy::intervene,
                          fmt::format("the database {} has the encoding {}", database, facts.text(0, 1)),
                          "write to one made with CREATE DATABASE ... ENCODING 'UTF8' TEMPLATE template0");
  }
  if (facts.flag(0, 2)) {
    problems.emplace_back(Remedy::intervene, fmt::format("the database {} is read-only", database),
                          "connect to the primary, with default_transaction_read_only off");
  }
  return problems;
}

std::optional<Error> check_schema(Connection& connection, const std::string& schema) {
  const auto facts = connection.query(R"(
    SELECT quote_ident(current_user), quote_ident(current_database()), has_database_privilege(current_database(), 'CREATE'),
           (SELECT has_schema_privilege(oid, 'CREATE') AND has_schema_privilege(oid, 'USAGE') FROM pg_namespace WHERE nspname = $1))",
                                      {schema});
  const auto role = facts.text(0, 0);
  const bool exists = !facts.is_null(0, 3);
  if (exists ? facts.flag(0, 3) : facts.flag(0, 2)) return std::nullopt;
  if (exists) {
    return Error{Remedy::intervene,
                 fmt::format("the role {} may not create tables in {}", role, quote(schema)),
                 fmt::format("GRANT USAGE, CREATE ON SCHEMA {} TO {}", quote(schema), role)};
  }
  return Error{Remedy::intervene,
               fmt::format("the role {} may not create the schema {}", role, quote(schema)),
               fmt::format("GRANT CREATE ON DATABASE {0} TO {1}, or CREATE SCHEMA {2} AUTHORIZATION {1}",
                           facts.text(0, 1), role, quote(schema))};
}

// Only a table's owner can add columns to it.
Error not_its_owner(Connection& connection, const TableName& table) {
  const auto role = connection.query("SELECT quote_ident(current_user)").text();
  return Error{Remedy::intervene,
               fmt::format("{} exists, and the role {} cannot alter it", table.text(), role),
               fmt::format("GRANT USAGE, CREATE ON SCHEMA {2} TO {1}; ALTER TABLE {0} OWNER TO {1}; or {3}",
                           quote(table), role, quote(table.space), elsewhere)};
}

}  // namespace

std::vector<Error> check_sink(Session& session, const std::string& pipeline,
                              std::span<const TargetTable> targets) {
  auto problems = check_database(session);
  problems.append_range(check_connection_limit(session, "sink", fewest_sessions));
  const bool has_store = Store::exists(session);
  if (const auto problem = has_store ? std::nullopt : check_schema(session, store_schema))
    problems.push_back(*problem);
  std::map<std::string, std::optional<Error>> schema_problems;
  const auto owners =
      has_store && !targets.empty() ? Store::owners(session) : std::map<TableName, std::string>{};
  const auto relations =
      query_each(session, std::vector{std::from_range, targets | std::views::transform(&TargetTable::table)},
                 find_relation);
  problems.append_range(
      check_each(targets, [&](const TargetTable& target) -> std::vector<std::optional<Error>> {
        const auto& [table, adopt] = target;
        const auto owner = owners.contains(table) ? std::optional{owners.at(table)} : std::nullopt;
        const Result& relation = relations[static_cast<std::size_t>(&target - targets.data())];
        if (table.space == store_schema)
          return {Error{Remedy::intervene, "the schema _logwake is for stored progress", elsewhere}};
        if (owner && owner != pipeline) return {owned_elsewhere(table.text(), *owner, elsewhere)};
        if (relation.size() == 0) {
          if (!schema_problems.contains(table.space))
            schema_problems[table.space] = check_schema(session, table.space);
          return {schema_problems.at(table.space)};
        }
        if (!relation.flag(0, 2)) return {not_its_owner(session, table)};
        return on_table(session, table, [&] {
          return std::vector{owner || adopt ? std::nullopt : reason_not_to_claim(session, table),
                             relation.flag(0, 3) ? interfering_triggers(session, table) : std::nullopt};
        });
      }));
  return problems;
}

std::optional<Error> reason_not_to_claim(Connection& connection, const TableName& table) {
  const auto kind = relation_kind(connection, table);
  if (kind && kind != 'r' && kind != 'p') {
    return Error{Remedy::intervene, fmt::format("{} exists in the sink, and is not a table", table.text()),
                 fmt::format("drop or rename it, or {}", elsewhere)};
  }
  if (table_state(connection, table) != SinkTableState::filled) return std::nullopt;
  return not_adopted(table.text(), "rows", table.text(), fmt::format("drop or empty it, or {}", elsewhere));
}

std::optional<Error> interfering_triggers(Session& session, const TableName& table) {
  if (session.is_replica) return std::nullopt;
  const auto triggers = session.prepared(list_active_triggers, {quote(table)}).column();
  if (triggers.empty()) return std::nullopt;
  return Error{
      Remedy::intervene,
      fmt::format("{} has triggers or foreign keys that would act on mirrored rows: {}", table.text(),
                  absl::StrJoin(triggers, ", ")),
      fmt::format(
          "GRANT SET ON PARAMETER session_replication_role TO {} (PostgreSQL 15 and later), or drop them",
          session.query("SELECT quote_ident(current_user)").text())};
}

}  // namespace logwake::postgres
