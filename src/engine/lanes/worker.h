#pragma once

#include <stop_token>

#include "engine/lanes/lane.h"
#include "engine/meter.h"

namespace logwake {

// Runs this process's share of the lanes until it is stopped. With `once`, its share is all of them, and it
// ends when each has caught up.
//
// Up to `workers` lanes run at a time, which bounds memory and connections. More than that take turns, each
// until it has caught up or has had its time. Every turn claims its lane anew in the sink, so it does no harm
// if another process runs the same one for a moment: the later claim wins.
void run_lanes(const LaneConnectors& connectors, const Settings& settings, Meter& meter,
               const std::stop_token& stop);

}  // namespace logwake
