#pragma once

#include "connectors/postgres/sink/sink_table.h"

// A table with no key gets an index on a hash of its rows at its first delete, so that no delete has to scan
// it. One that only gains rows never pays for that.
namespace logwake::postgres {

inline constexpr auto row_index_prefix = "logwake_rows_";

bool can_have_row_index(const SinkTable& table);

// Unless the index is `made`, the transaction is as it was.
enum class IndexOutcome : std::uint8_t { made, table_was_locked, refused };
IndexOutcome try_create_row_index(Connection& connection, const SinkTable& table);

// For a table that gains a key, or other types or columns. The next delete makes the index anew.
void drop_row_index(Connection& connection, const TableName& table);

}  // namespace logwake::postgres
