#pragma once

#include <optional>

#include "connectors/postgres/sink/write_statements.h"

namespace logwake::postgres {

// Why the server refuses a write, which is then undone so that the transaction can go on. Throws if that
// error is transient.
std::optional<ServerError> try_write(Session& session, const SinkTable& table, WriteAction action,
                                     const Rows& rows);

// Names the table and the key of a row that the server refuses, and none of its other values. The server does
// not tell that key, so this writes ever fewer of the rows. The transaction must not commit afterwards.
Error explain_refusal(Session& session, const SinkTable& table, WriteAction action, const Rows& rows,
                      const ServerError& why);

}  // namespace logwake::postgres
