#pragma once

#include "engine/commit.h"
#include "engine/tables/bulk_lookups.h"

namespace logwake {

// Makes `source` the table's source, and maps its columns under the present options. A table that the sink
// lacks is created, or adopted.
void bind_table(const Context& context, Table& table, const SourceTable& source,
                const Descriptions& described, Commit& commit);

}  // namespace logwake
