#pragma once

#include <optional>
#include <string>

#include "connectors/postgres/source/catalog.h"
#include "connectors/postgres/source/names_in_values.h"
#include "connectors/postgres/source/server.h"
#include "model/source_schema.h"

// The traces that the catalog keeps of changes to rows which the log does not carry.
namespace logwake::postgres {

// `money_scale` is empty if no column holds `money`.
std::string fingerprint_of(const TableTree& tree, const Symbols& symbols, std::optional<int> money_scale);

// Reads the table where the catalog cannot tell.
bool hides_changes(Server& server, const SourceSchema& before, const SourceSchema& after);

}  // namespace logwake::postgres
