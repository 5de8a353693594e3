#include "connectors/postgres/sink/store.h"

#include <vector>

#include <fmt/format.h>

#include "connectors/postgres/sink/catalog.h"
#include "connectors/postgres/sink/heartbeat.h"
#include "connectors/postgres/sql.h"
#include "model/fixes.h"
#include "model/sink.h"

namespace logwake::postgres {
namespace {

constexpr auto create_tables = R"(
  CREATE TABLE IF NOT EXISTS _logwake.pipelines (name text PRIMARY KEY, owner text NOT NULL, version bigint NOT NULL);
  CREATE TABLE IF NOT EXISTS _logwake.progress (pipeline text, key text, value text NOT NULL, PRIMARY KEY (pipeline, key));
  CREATE TABLE IF NOT EXISTS _logwake.tables (schema text, name text, pipeline text NOT NULL, PRIMARY KEY (schema, name)))";

constexpr auto set_entries = R"(
  INSERT INTO _logwake.progress SELECT $1, unnest($2::text[]), unnest($3::text[])
  ON CONFLICT (pipeline, key) DO UPDATE SET value = excluded.value)";

constexpr auto remove_entries = "DELETE FROM _logwake.progress WHERE pipeline = $1 AND key = ANY ($2)";

// The comment is for whoever finds the error in the server's log.
constexpr auto move_version = R"(/* Logwake: this fails if the pipeline was taken over */
  WITH moved AS (UPDATE _logwake.pipelines SET version = version + 1
                 WHERE name = $1 AND owner = $2 AND version >= $3 AND version < $4 RETURNING 1)
  SELECT 1 / count(*) FROM moved)";

// Far more than the commits that can be under way at once.
constexpr std::int64_t recovery_step = 1'000'000;

// The store belongs to whichever role ran a pipeline in this database first.
void require_access(Connection& connection) {
  const auto access = connection.query(R"(
    SELECT bool_and(has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, privilege)), quote_ident(current_user)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) privilege
    WHERE nspname = '_logwake' AND relname IN ('pipelines', 'progress', 'tables'))");
  if (access.flag()) return;
  throw Error{
      Remedy::intervene,
      fmt::format("the role {} may not use the stored progress in _logwake", access.text(0, 1)),
      fmt::format("GRANT USAGE ON SCHEMA _logwake TO {0}; GRANT ALL ON ALL TABLES IN SCHEMA _logwake TO {0}",
                  access.text(0, 1))};
}

void create_store(Connection& connection) {
  connection.run(std::string{"BEGIN;"} + Session::wait_for_locks +
                 "SELECT pg_advisory_xact_lock(hashtextextended('logwake store', 0))");
  ensure_schema(connection, store_schema);
  connection.run(create_tables);
  connection.run("COMMIT");
}

}  // namespace

bool Store::exists(Connection& connection) {
  return relation_kind(connection, {.space = store_schema, .name = "pipelines"}).has_value();
}

StoredProgress Store::read(Connection& connection) const {
  if (!exists(connection)) return {};
  require_access(connection);
  const auto rows = connection.query(R"(
    SELECT 'entry', key, value FROM _logwake.progress WHERE pipeline = $1 AND NOT starts_with(key, $2)
    UNION ALL SELECT 'owner', NULL, owner FROM _logwake.pipelines WHERE name = $1
    UNION ALL (SELECT 'table', NULL, NULL FROM _logwake.tables WHERE pipeline = $1 LIMIT 1))",
                                     {pipeline_, std::string{request_prefix}});
  StoredProgress stored;
  bool has_tables = false;
  for (int row = 0; row < rows.size(); ++row) {
    if (rows.view(row, 0) == "entry") stored.entries[rows.text(row, 1)] = rows.text(row, 2);
    if (rows.view(row, 0) == "owner") stored.owner = rows.text(row, 2);
    has_tables = has_tables || rows.view(row, 0) == "table";
  }
  read_heartbeat(connection, pipeline_, stored);
  if (has_tables && stored.entries.empty()) {
    throw Error{Remedy::intervene,
                fmt::format("the stored progress of '{}' is gone from _logwake.progress", pipeline_),
                restore_or_start_over()};
  }
  return stored;
}

StoredProgress Store::recover(Connection& connection, const PipelineClaim& claim) {
  const auto end_earlier_sessions = [&] {
    end_sessions(connection, claim.predecessor);
    if (claim.predecessor != claim.process) end_sessions(connection, claim.process);
  };
  if (claim.predecessor.empty()) {
    if (!exists(connection)) create_store(connection);
    connection.query("INSERT INTO _logwake.pipelines VALUES ($1, $2, 0) ON CONFLICT DO NOTHING",
                     {pipeline_, claim.process});
  }
  // Sessions are ended before the update, in case one holds the pipeline's row; and after it, in case the
  // predecessor has just reconnected.
  end_earlier_sessions();
  if (exists(connection)) {
    connection.run(std::string{"BEGIN;"} + Session::wait_for_locks);
    const auto taken =
        connection.query(R"(
      UPDATE _logwake.pipelines SET owner = $2, version = version + $4
      WHERE name = $1 AND owner IN ($2, $3) RETURNING version)",
                         {pipeline_, claim.process, claim.predecessor, std::to_string(recovery_step)});
    connection.run("COMMIT");
    if (taken.size() == 1) {
      end_earlier_sessions();
      version_ = taken.number<std::int64_t>();
      process_ = claim.process;
      return read(connection);
    }
  }
  throw taken_over(pipeline_);
}

bool Store::forget(Connection& connection) const {
  if (!exists(connection)) return false;
  const auto owners =
      connection.query("SELECT owner FROM _logwake.pipelines WHERE name = $1", {pipeline_}).column();
  for (const auto& owner : owners) end_sessions(connection, owner);
  connection.run(Session::wait_for_locks + fmt::format(R"(
    DELETE FROM _logwake.pipelines WHERE name = {0};
    DELETE FROM _logwake.progress WHERE pipeline = {0};
    DELETE FROM _logwake.tables WHERE pipeline = {0})",
                                                       literal(pipeline_)));
  return !owners.empty();
}

std::vector<Statement> Store::begin(Session& session) const { return begin_marked(session, process_); }

void Store::commit(const EntryChanges& progress,
                   const std::function<std::optional<ServerError>(std::span<const Statement>)>& run) {
  std::vector<std::string_view> keys;
  std::vector<std::string_view> values;
  std::vector<std::string_view> removed;
  for (const auto& [key, value] : progress) {
    (value ? keys : removed).emplace_back(key);
    if (value) values.emplace_back(*value);
  }
  std::vector<Statement> statements{{Session::wait_for_locks}};
  if (!keys.empty()) statements.push_back({set_entries, {pipeline_, text_array(keys), text_array(values)}});
  if (!removed.empty()) statements.push_back({remove_entries, {pipeline_, text_array(removed)}});
  const std::int64_t version = version_;
  statements.push_back(
      {move_version,
       {pipeline_, process_, std::to_string(version), std::to_string(version + recovery_step)}});
  statements.push_back({"COMMIT"});
  if (const auto error = run(statements)) {
    if (error->state() == sqlstate::division_by_zero) throw progress_conflict();
    throw ServerError{*error};
  }
  ++version_;
}

Statement Store::entry(const std::string& key) const {
  return {"SELECT (SELECT value FROM _logwake.progress WHERE pipeline = $1 AND key = $2)", {pipeline_, key}};
}

void Store::request(Connection& connection, const std::string& key, const std::string& value) const {
  connection.query("INSERT INTO _logwake.progress VALUES ($1, $2, $3)", {pipeline_, key, value});
}

Entries Store::next_request(Connection& connection) const {
  const auto rows = connection.prepared(
      "SELECT key, value FROM _logwake.progress WHERE pipeline = $1 AND starts_with(key, $2) ORDER BY key "
      "LIMIT 1",
      {pipeline_, std::string{request_prefix}});
  return rows.size() == 0 ? Entries{} : Entries{{rows.text(0, 0), rows.text(0, 1)}};
}

std::optional<std::string> Store::owner_of(Connection& connection, const TableName& table) {
  const auto owners = connection.query("SELECT pipeline FROM _logwake.tables WHERE schema = $1 AND name = $2",
                                       {table.space, table.name});
  return owners.size() == 0 ? std::nullopt : std::optional{owners.text()};
}

std::map<TableName, std::string> Store::owners(Connection& connection) {
  const auto rows = connection.query("SELECT schema, name, pipeline FROM _logwake.tables");
  std::map<TableName, std::string> owners;
  for (int row = 0; row < rows.size(); ++row)
    owners[{.space = rows.text(row, 0), .name = rows.text(row, 1)}] = rows.text(row, 2);
  return owners;
}

Statement Store::own(const TableName& table) const {
  return {R"(INSERT INTO _logwake.tables VALUES ($1, $2, $3)
             ON CONFLICT (schema, name) DO UPDATE SET pipeline = tables.pipeline RETURNING pipeline)",
          {table.space, table.name, pipeline_}};
}

void Store::disown(Connection& connection, const TableName& table) {
  connection.query("DELETE FROM _logwake.tables WHERE schema = $1 AND name = $2", {table.space, table.name});
}

}  // namespace logwake::postgres
