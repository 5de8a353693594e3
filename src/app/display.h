#pragma once

#include <thread>

#include "engine/meter.h"

namespace logwake {

// Shows the meter until the thread is stopped: as bars on a terminal, and otherwise as a log line now and
// then.
std::jthread show_progress(const Meter& meter, bool bars_allowed);

}  // namespace logwake
