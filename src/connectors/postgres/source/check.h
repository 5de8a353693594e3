#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/source/describe.h"
#include "connectors/postgres/source/server.h"

namespace logwake::postgres {

std::vector<Error> check_server(Server& server, const Terms& terms);
std::vector<std::string> advise(Server& server);

}  // namespace logwake::postgres
