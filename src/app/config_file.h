#pragma once

#include <string>

#include "app/config.h"

namespace logwake {

Config load_config(const std::string& path);

}  // namespace logwake
