#include "connectors/postgres/sink/keyless_index.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/log.h"
#include "base/random_id.h"
#include "connectors/postgres/column_types.h"
#include "connectors/postgres/sink/table_lock.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {

namespace {

// Before PostgreSQL 18, an index's expression has to fit in a page.
constexpr std::size_t most_hashed_columns = 32;

auto hashed_columns(const SinkTable& table) {
  const auto has_hash = [&table](const Column& column) {
    return wire_type(column) == declared_type(column) && wire_kind(column) == column.type.kind &&
           table.user_type(column) == nullptr;
  };
  return table.schema().columns | std::views::filter(has_hash) | std::views::take(most_hashed_columns);
}

}  // namespace

bool can_have_row_index(const SinkTable& table) {
  auto hashed = hashed_columns(table);
  return std::ranges::none_of(table.schema().columns, &Column::key) && !table.has_children() &&
         hashed.begin() != hashed.end();
}

IndexOutcome try_create_row_index(Connection& connection, const SinkTable& table) {
  const TableName& name = table.schema().table;
  if (!try_lock_for_index(connection, name)) return IndexOutcome::table_was_locked;
  log::info(name, "indexing its rows, as it has no key and a row is deleted");
  // A column's own collation could hash its values otherwise than the values that are looked for.
  std::vector<std::string> values;
  for (const auto& column : hashed_columns(table))
    values.push_back(quote(column.name) + (column.type.kind == Kind::text ? R"(::text COLLATE "C")" : ""));
  try {
    connection.run(fmt::format(
        "SAVEPOINT indexing; CREATE INDEX {}{} ON {} (hash_record_extended(ROW({}), 0)); RELEASE indexing",
        row_index_prefix, random_id(), quote(name), absl::StrJoin(values, ", ")));
    return IndexOutcome::made;
  } catch (const ServerError& error) {
    // The last two are the classes for a lack of resources, and for the server's limits.
    const auto& state = error.state();
    if (state != sqlstate::insufficient_privilege && !state.starts_with("53") && !state.starts_with("54"))
      throw;
    connection.run("ROLLBACK TO indexing; RELEASE indexing");
    log::warn(name, std::string{"each delete will scan it, as it cannot be indexed: "} + error.what());
    return IndexOutcome::refused;
  }
}

void drop_row_index(Connection& connection, const TableName& table) {
  const auto indexes = connection.query(R"(
    SELECT indexrelid::regclass FROM pg_index
    WHERE indrelid = $1::regclass AND starts_with((SELECT relname FROM pg_class WHERE oid = indexrelid), $2))",
                                        {quote(table), row_index_prefix});
  for (const auto& index : indexes.column()) connection.run("DROP INDEX " + index);
}

}  // namespace logwake::postgres
