#pragma once

#include "engine/check.h"
#include "engine/lanes/lane.h"
#include "engine/status.h"

// What the commands of the same names do, over every selected lane.
namespace logwake {

// Unless it `looks_into_each`, that is left to the lane's first turn.
Findings check(const LaneConnectors& connectors, const Settings& settings, bool looks_into_each);

Status read_status(const LaneConnectors& connectors, const Settings& settings);

bool drop_pipeline(const LaneConnectors& connectors, const Settings& settings);

}  // namespace logwake
