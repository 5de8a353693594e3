#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/sink/sink_table.h"
#include "model/rows.h"

// The statements that write a set of rows, which travel as one binary array for each column. No I/O.
namespace logwake::postgres {

enum class WriteAction : std::uint8_t {
  append,  // Half the work of a merge. It is refused if a key is there already.
  merge,
  patch,   // As in `RowPatcher`.
  remove,  // As in `RowRemover`.
};

std::vector<Statement> write_statements(const SinkTable& table, WriteAction action, const Rows& rows);

// Whether an append could go straight into the table by COPY, which is quicker still.
bool takes_copy(const SinkTable& table);

// A query that gives the rows as the table stores them, with the arrays that are its parameters.
Statement select_rows(const SinkTable& table, std::span<const Column> columns, const Rows& rows,
                      std::size_t first_parameter = 1);

}  // namespace logwake::postgres
