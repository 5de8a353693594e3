#pragma once

#include <string>
#include <thread>

#include "connectors/kafka/options.h"

namespace logwake::kafka {

// The heartbeat, as records outside any transaction.
std::jthread announce_presence(const Options& options, const std::string& journal,
                               const std::string& process);

}  // namespace logwake::kafka
