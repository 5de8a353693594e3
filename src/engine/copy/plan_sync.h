#pragma once

#include <span>
#include <vector>

#include "engine/context.h"
#include "engine/tables/bulk_lookups.h"

namespace logwake {

// What a waiting table needs to begin its copy or its resync.
struct SyncPlan {
  Table* table = nullptr;
  TableMapping mapping;  // For the columns that its source has now.
  CopyPlan copy;
  bool is_filled = false;  // The sink's table has rows.
};

// Plans a group of waiting tables, and changes none of them. Those that have to go on waiting are left out,
// and so are those with a fault, which the pauser has then noted.
std::vector<SyncPlan> plan_syncs(const Context& context, std::span<Table* const> tables);

// Whether the table's source still has the columns of this mapping.
bool is_current(const Context& context, const Descriptions& source, const Table& table,
                const TableMapping& mapping);

}  // namespace logwake
