#pragma once

#include "connectors/postgres/sink/session.h"
#include "core/rows.h"
#include "core/schema.h"

// Rows go to the server by binary COPY, and into their table a whole set at a time. Each write returns
// while the server is still at work.
namespace logwake::postgres {

// Straight into the table, which takes half the work of a merge. Nothing else may use the session before
// `finish_append`, which is false, with nothing written, if a key was there already.
void start_append(Session& session, const Schema& schema, const Rows& rows);
bool finish_append(Session& session);

// Returns a query for just these rows, which holds until the next write.
std::string stage_rows(Session& session, std::span<const Column> columns, const Rows& rows);

// These pass through a stage.
void merge_rows(Session& session, const Schema& schema, const Rows& rows);
void delete_rows(Session& session, const Schema& schema, const Rows& keys);
void delete_equal_rows(Session& session, const Schema& schema, const Rows& rows);

}  // namespace logwake::postgres
