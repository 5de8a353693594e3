#pragma once

#include <string>

#include "app/config.h"
#include "engine/lanes/lane.h"

namespace logwake {

// A commented configuration of what the source has. Passwords become references to the environment.
std::string draft_config(const Config& config, const Connectors& connectors);
std::string draft_config(const Config& config, Lanes& lanes);

}  // namespace logwake
