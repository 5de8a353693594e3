#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "connectors/mysql/statements/alter_clauses.h"
#include "model/source_table.h"

namespace logwake::mysql {

// What a statement in the binlog does to one table.
struct Effect {
  enum class Is : std::uint8_t {
    truncate,
    drop,    // With no name, of every table in a database.
    rename,  // All of a statement's renames together: `table` is the first name, and `to` the last.
    alter,
    exchange,  // Rows of `table` may have gone to `to`, as when a partition is exchanged.
    write,     // Changes rows. Triggers and cascades can carry it further.
    unknown,   // May have changed any table.
  };

  Is is = Is::unknown;
  TableName table;
  TableName to;
  AlterClauses clauses;
};

// None for a statement that is known to change no table's rows or columns. Names are as they were typed.
std::vector<Effect> effects_of(std::string_view sql, const StatementContext& session);

}  // namespace logwake::mysql
