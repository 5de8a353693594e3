#include "connectors/mysql/source/describe.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "connectors/kit/obstacles.h"
#include "connectors/mysql/source/check.h"
#include "connectors/mysql/source/fingerprint.h"
#include "connectors/mysql/source/online_schema_change.h"
#include "connectors/mysql/source/server.h"
#include "connectors/mysql/source/virtual_columns.h"
#include "connectors/mysql/sql.h"
#include "connectors/mysql/statements/tokens.h"
#include "connectors/mysql/values/types.h"

namespace logwake::mysql {
namespace {

SourceSchema schema_of(const TableInfo& table, bool follows_log) {
  const auto unlogged = follows_log ? session_dependent_columns(table) : std::set<std::string>{};
  SourceSchema schema{
      .fingerprint = Fingerprint::of(table).text(), .has_no_ids = true, .has_unclean_text = true};
  for (const auto& info : table.columns) {
    auto& column = schema.columns.emplace_back(column_of(info.name, type_of(info)));
    column.declaration = declaration_of(info);
    column.id = static_cast<int>(schema.columns.size());
    (unlogged.contains(info.name) ? schema.computed : schema.replica_identity).insert(column.id);
  }
  for (const auto& index : table.indexes) {
    std::vector<int> ids;
    for (const auto& name : index.columns) ids.push_back(schema.find(name)->id);
    if (schema.key.empty()) schema.key = ids;
    schema.unique.emplace_back(std::from_range, ids);
  }
  return schema;
}

bool has_cascade(Server& server, const TableName& table) {
  try {
    const auto tokens = tokenize(server.lease()->query("SHOW CREATE TABLE " + quote(table)).front().at(1));
    return TokenCursor{tokens}.contains_any(
        {"DELETE CASCADE", "UPDATE CASCADE", "DELETE SET NULL", "UPDATE SET NULL"});
  } catch (const ServerError& error) {
    if (!error.is_not_found()) throw;
    return false;
  }
}

Error obstacle(const TableInfo& table, std::string_view cause, const std::string& fix) {
  return {Remedy::intervene, fmt::format("{} {}", table.name.text(), cause), fix};
}

std::optional<Error> reason_to_skip(Server& server, const TableInfo& table, bool follows_log) {
  if (is_working_copy_in(server, table.name))
    return obstacle(table, "is taken for the working copy of an online schema change",
                    "if it is a table of its own, name it in tables: or --table");
  if (table.type == "SEQUENCE") return obstacle(table, "is a sequence", "leave it out of tables:");
  if (!follows_log) return std::nullopt;
  if (table.type == "VIEW")
    return obstacle(table, "is a view, which has no log",
                    "read it with --read snapshot, or select the tables beneath it");
  constexpr std::array logged{"innodb", "myisam", "aria", "memory", "rocksdb", "archive", "csv"};
  if (std::ranges::contains(logged, absl::AsciiStrToLower(table.engine))) return std::nullopt;
  return obstacle(table,
                  fmt::format("has the engine {}, whose rows need not be those in the log", table.engine),
                  "read it with --read snapshot");
}

std::optional<Error> reason_to_block(Server& server, const TableInfo& table) {
  std::vector<Problem> problems;
  if (table.type != "BASE TABLE")
    problems.emplace_back("is system-versioned, so its log is that of its history",
                          "read it with --read snapshot;");
  if (table.has_foreign_key && has_cascade(server, table.name)) {
    problems.emplace_back(
        "has a foreign key that cascades or sets NULL, and this server does not log the rows that it changes",
        fmt::format("make the keys RESTRICT that SHOW CREATE TABLE {} shows so, or use MySQL 9.6 or later "
                    "with innodb_native_foreign_keys off, or --read snapshot;",
                    quote(table.name)));
  }
  if (std::ranges::any_of(
          table.columns, [](const auto& column) { return column.column_type.contains("/* mariadb-5.3 */"); }))
    problems.emplace_back("has times in a format that the log does not describe",
                          fmt::format("ALTER TABLE {} FORCE;", quote(table.name)));
  if (table.indexes.empty() && !may_lock(server, table.name.space)) {
    problems.emplace_back(
        "has no key, so its copy has to lock it for a moment",
        fmt::format("GRANT LOCK TABLES ON {}.* TO {};", quote(table.name.space), account(server)));
  }
  Obstacles obstacles;
  obstacles.add(table.name.text(), problems);
  return obstacles.error(table.name.text(), "it");
}

}  // namespace

std::vector<Discovered> describe_tables(Server& server, bool follows_log, std::span<const TableName> only) {
  std::vector<Discovered> tables;
  for (const auto& info : read_catalog(server, only)) {
    auto& found = tables.emplace_back(table_called(info.name), reason_to_skip(server, info, follows_log));
    found.schema = std::make_shared<const SourceSchema>(schema_of(info, follows_log));
    if (found.obstacle || !follows_log) continue;
    found.obstacle = reason_to_block(server, info);
    found.blocked = found.obstacle.has_value();
  }
  return tables;
}

bool is_working_copy_in(Server& server, const TableName& table, std::vector<std::string> neighbours) {
  if (possible_originals(table).empty()) return false;
  const auto rows = server.lease()->query(
      "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = " + text_literal(table.space));
  for (const auto& row : rows)
    neighbours.push_back(server.names().find({.space = table.space, .name = row[0]}).name);
  return is_working_copy(table, neighbours, server.selection());
}

// Only an account with the privilege TRIGGER is shown that a table has none.
bool confines_writes(Server& server, const TableName& table) {
  if (table.space == "mysql") return true;
  return server.lease()->value(fmt::format(R"(
    SELECT EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = {0} AND TABLE_NAME = {1} AND TABLE_TYPE = 'BASE TABLE' AND ENGINE <> 'MRG_MYISAM')
      AND NOT EXISTS (SELECT 1 FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {0} AND EVENT_OBJECT_TABLE = {1})
      AND NOT EXISTS (SELECT 1 FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_SCHEMA = {0} AND REFERENCED_TABLE_NAME = {1})
      AND EXISTS (SELECT 1 FROM (SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES UNION ALL
                                 SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES WHERE TABLE_SCHEMA = {0}) granted
                  WHERE PRIVILEGE_TYPE = 'TRIGGER' AND REPLACE(GRANTEE, '''', '') = CURRENT_USER()))",
                                           text_literal(table.space), text_literal(table.name))) == "1";
}

}  // namespace logwake::mysql
