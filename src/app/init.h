#pragma once

#include <string>

#include "app/config.h"

namespace logwake {

// A commented configuration of what the source has. Passwords become references to the environment.
std::string draft_config(const Config& config, const Connectors& connectors);

}  // namespace logwake
