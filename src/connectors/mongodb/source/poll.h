#pragma once

#include <string>

#include "connectors/mongodb/client.h"
#include "connectors/mongodb/source/source.h"

// A polling cursor is the last value of a field and the last `_id`, which breaks ties. Both keep their BSON
// types.
namespace logwake::mongodb {

std::string newest_cursor(Client& client, const SourceTable& table, const PollOptions& options);

Recent poll_collection(Client& client, const SourceTable& table, const std::string& cursor,
                       const PollOptions& options);

}  // namespace logwake::mongodb
