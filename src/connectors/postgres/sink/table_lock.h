#pragma once

#include <functional>
#include <span>
#include <vector>

#include "connectors/postgres/errors.h"
#include "connectors/postgres/locks.h"

namespace logwake::postgres {

Blockers blockers_of(Connection& connection, const TableName& table, Holders holders);

// Takes the lock that DDL needs, for the rest of the transaction. False, with the transaction as it was, if
// another session is in the way.
bool try_lock_exclusively(Connection& connection, const TableName& table);

// The same, but throws the error that postpones the table.
void lock_exclusively(Connection& connection, const TableName& table);

// The same for the lock that a new index needs, which lets readers pass.
bool try_lock_for_index(Connection& connection, const TableName& table);

// Runs a statement for each table, all in one round trip. An error is its table's, as with `on_table`.
std::vector<Result> query_each(Connection& connection, std::span<const TableName> tables,
                               const std::function<Statement(const TableName&)>& statement_for);

// Runs statements on a table. If one gives up on a lock, the table is postponed, and any transaction is over.
decltype(auto) on_table(Connection& connection, const TableName& table, auto&& statements) {
  try {
    return statements();
  } catch (const ServerError& error) {
    if (!error.is_lock_timeout()) throw;
    if (!connection.is_idle()) connection.run("ROLLBACK");
    throw table_is_locked(table, "sink", blockers_of(connection, table, Holders::all)).about(table);
  }
}

}  // namespace logwake::postgres
