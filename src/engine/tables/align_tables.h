#pragma once

#include <span>

#include "engine/context.h"
#include "engine/tables/lifecycle.h"

namespace logwake {

// Before the log is followed: catches up with the selection, and with tables that the sink has lost.
// `catalog` was read after `head`.
void align_tables(const Context& context, std::span<const Discovered> catalog, const Position& head);

// The part of `align_tables` that is about one table, for a paused one at the start of its try.
void align_table(const Context& context, Table& table, std::span<const Discovered> catalog);

// Attaches a table that the log will not bring. The catalog that listed it was read after `head`.
void attach_found(const TableLifecycle& lifecycle, const SourceTable& source, const Position& head,
                  Commit& commit);

// After a gap: forgets where every table stood, and goes on from `head`. `align_tables` comes next.
void start_over(const Context& context, const Position& head);

}  // namespace logwake
