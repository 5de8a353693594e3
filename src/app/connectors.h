#pragma once

#include "app/config.h"

namespace logwake {

// Picks the connectors that the URLs ask for, and names the pipeline if the user has not. Connects to
// nothing.
Connectors choose_connectors(Config& config);

}  // namespace logwake
