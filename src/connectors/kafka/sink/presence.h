#pragma once

#include <string>
#include <thread>

#include "connectors/kafka/options.h"

namespace logwake::kafka {

// Tells other commands that a process runs its pipeline, also while one transaction takes long.
std::jthread announce_presence(const Options& options, const std::string& journal,
                               const std::string& process);

}  // namespace logwake::kafka
