#pragma once

#include <string>

#include "connectors/mongodb/client.h"
#include "connectors/mongodb/source/source.h"

// A polling cursor is the last value of a field and the last `_id`, which breaks ties. Both keep their BSON
// types.
namespace logwake::mongodb {

// With no cursor, it only tells the newest.
Recent poll_collection(Client& client, const SourceTable& table, const std::string& cursor,
                       const PollOptions& options);

}  // namespace logwake::mongodb
