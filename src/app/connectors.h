#pragma once

#include "app/config.h"
#include "core/documents.h"
#include "engine/lanes/lane.h"

namespace logwake {

// Picks the connectors that the URLs ask for, and names the pipeline if the user has not. Connects to
// nothing.
Connectors choose_connectors(Config& config);

// The same for a source of lanes. Empty for any other.
std::optional<LaneConnectors> choose_lanes(Config& config);

// The source, for SQL to read. This connects.
std::unique_ptr<DocumentStore> choose_store(const Config& config);

}  // namespace logwake
