#pragma once

#include <string>
#include <vector>

#include "connectors/mongodb/client.h"
#include "core/error.h"

namespace logwake::mongodb {

std::vector<Error> check_deployment(Client& client, const std::string& url, bool snapshot);

}  // namespace logwake::mongodb
