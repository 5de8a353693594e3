#include "connectors/postgres/sink/writer.h"

#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "connectors/postgres/binary.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

// Nothing vacuums a temporary table, and TRUNCATE at every small write would bloat the catalog.
constexpr std::size_t max_dead_bytes = 256 << 10;
constexpr std::size_t row_overhead = 32;

Stage& stage_for(Session& session, std::span<const Column> columns) {
  std::vector<std::string> definitions;
  for (const auto& column : columns)
    definitions.push_back(fmt::format("c{} {}", definitions.size(), column.type.name()));
  const auto [entry, is_new] = session.stages.try_emplace(absl::StrJoin(definitions, ", "));
  auto& [shape, stage] = *entry;
  if (is_new) {
    stage.name = fmt::format("pg_temp.logwake_stage_{}", session.stages.size());
    session.start(fmt::format("CREATE TEMPORARY TABLE {} ({})", stage.name, shape));
  }
  return stage;
}

// `statement` is given the name of the stage that holds the rows.
void through_stage(Session& session, std::span<const Column> columns, const Rows& rows,
                   const std::function<std::string(const std::string&)>& statement) {
  Stage& stage = stage_for(session, columns);
  const bool bloated = stage.dead_bytes > max_dead_bytes;
  if (bloated) stage.dead_bytes = 0;
  session.start_copy(fmt::format("{0} {1}; COPY {1} FROM STDIN (FORMAT binary); {2}",
                                 bloated ? "TRUNCATE" : "DELETE FROM", stage.name, statement(stage.name)),
                     [&](const auto& send) {
                       stage.dead_bytes += encode_copy(columns, rows, send) + (rows.size() * row_overhead);
                     });
}

}  // namespace

void start_append(Session& session, const Schema& schema, const Rows& rows) {
  session.start_copy(fmt::format("SAVEPOINT append; COPY {} ({}) FROM STDIN (FORMAT binary); RELEASE append",
                                 quote(schema.table), name_list(schema.columns)),
                     [&](const auto& send) { encode_copy(schema.columns, rows, send); });
}

bool finish_append(Session& session) {
  try {
    session.settle();
    return true;
  } catch (const ServerError& error) {
    if (error.state() != state::unique_violation) throw;
    session.run("ROLLBACK TO append; RELEASE append");
    return false;
  }
}

std::string stage_rows(Session& session, std::span<const Column> columns, const Rows& rows) {
  through_stage(session, columns, rows, [](const std::string& /*stage*/) { return ""; });
  return stage_for(session, columns).name;
}

void merge_rows(Session& session, const Schema& schema, const Rows& rows) {
  std::vector<std::string> assignments;
  for (const auto& column : schema.columns) {
    if (!column.key) assignments.push_back(fmt::format("{0} = excluded.{0}", quote(column.name)));
  }
  const auto action = assignments.empty() ? "NOTHING" : "UPDATE SET " + absl::StrJoin(assignments, ", ");
  through_stage(session, schema.columns, rows, [&](const std::string& stage) {
    return fmt::format("INSERT INTO {} AS target ({}) SELECT * FROM {} ON CONFLICT ({}) DO {}",
                       quote(schema.table), name_list(schema.columns), stage, name_list(schema.key()),
                       action);
  });
}

void delete_rows(Session& session, const Schema& schema, const Rows& keys) {
  const auto key = schema.key();
  through_stage(session, key, keys, [&](const std::string& stage) {
    return fmt::format("DELETE FROM {} WHERE ({}) IN (SELECT * FROM {})", quote(schema.table), name_list(key),
                       stage);
  });
}

}  // namespace logwake::postgres
