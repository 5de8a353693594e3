#include "connectors/postgres/sink/writer.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "connectors/postgres/binary.h"
#include "connectors/postgres/columns.h"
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
    definitions.push_back(fmt::format("c{} {}", definitions.size(), wire_type(column)));
  const auto [entry, is_new] = session.stages.try_emplace(absl::StrJoin(definitions, ", "));
  auto& [shape, stage] = *entry;
  if (is_new) {
    stage.name = fmt::format("pg_temp.logwake_stage_{}", session.stages.size());
    session.start(fmt::format("CREATE TEMPORARY TABLE {} ({})", stage.name, shape));
  }
  return stage;
}

std::string select_from(const Stage& stage, std::span<const Column> columns) {
  std::vector<std::string> values;
  for (const auto& column : columns) values.push_back(from_wire(column, fmt::format("c{}", values.size())));
  return fmt::format("SELECT {} FROM {}", absl::StrJoin(values, ", "), stage.name);
}

// `statement` is given a query for the rows.
void through_stage(Session& session, std::span<const Column> columns, const Rows& rows,
                   const std::function<std::string(const std::string&)>& statement) {
  Stage& stage = stage_for(session, columns);
  const bool bloated = stage.dead_bytes > max_dead_bytes;
  if (bloated) stage.dead_bytes = 0;
  session.start_copy(
      fmt::format("{0} {1}; COPY {1} FROM STDIN (FORMAT binary); {2}", bloated ? "TRUNCATE" : "DELETE FROM",
                  stage.name, statement(select_from(stage, columns))),
      [&](const auto& send) {
        stage.dead_bytes += encode_copy(columns, rows, send) + (rows.size() * row_overhead);
      });
}

}  // namespace

void start_append(Session& session, const Schema& schema, const Rows& rows) {
  if (std::ranges::any_of(schema.columns,
                          [](const Column& column) { return wire_type(column) != declared_type(column); })) {
    through_stage(session, schema.columns, rows, [&](const std::string& staged) {
      return fmt::format("SAVEPOINT append; INSERT INTO {} ({}) {}; RELEASE append", quote(schema.table),
                         name_list(schema.columns), staged);
    });
    return;
  }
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
  through_stage(session, columns, rows, [](const std::string& /*staged*/) { return ""; });
  return select_from(stage_for(session, columns), columns);
}

void merge_rows(Session& session, const Schema& schema, const Rows& rows) {
  std::vector<std::string> assignments;
  for (const auto& column : schema.columns) {
    if (!column.key) assignments.push_back(fmt::format("{0} = excluded.{0}", quote(column.name)));
  }
  const auto action = assignments.empty() ? "NOTHING" : "UPDATE SET " + absl::StrJoin(assignments, ", ");
  through_stage(session, schema.columns, rows, [&](const std::string& staged) {
    return fmt::format("INSERT INTO {} AS target ({}) {} ON CONFLICT ({}) DO {}", quote(schema.table),
                       name_list(schema.columns), staged, name_list(schema.key()), action);
  });
}

void delete_rows(Session& session, const Schema& schema, const Rows& keys) {
  const auto key = schema.key();
  through_stage(session, key, keys, [&](const std::string& staged) {
    return fmt::format("DELETE FROM {} WHERE ({}) IN ({})", quote(schema.table), name_list(key), staged);
  });
}

// By their text, since some types have no equality and others take 1.0 for 1.00. One pass serves all the
// rows.
void delete_equal_rows(Session& session, const Schema& schema, const Rows& rows) {
  through_stage(session, schema.columns, rows, [&](const std::string& staged) {
    return fmt::format(R"(
      SET LOCAL enable_hashjoin = on; SET LOCAL enable_nestloop = off;
      DELETE FROM {0} WHERE ctid = ANY (ARRAY(
        SELECT place FROM (
          SELECT place, wanted, row_number() OVER (PARTITION BY spelling) AS nth
          FROM (SELECT ctid, ROW({1})::text FROM {0}) present (place, spelling)
          JOIN (SELECT ROW(staged.*)::text, count(*) FROM ({2}) staged GROUP BY 1) gone (spelling, wanted) USING (spelling)) equal
        WHERE nth <= wanted));
      SET LOCAL enable_hashjoin = off; SET LOCAL enable_nestloop = on)",
                       quote(schema.table), name_list(schema.columns), staged);
  });
}

}  // namespace logwake::postgres
