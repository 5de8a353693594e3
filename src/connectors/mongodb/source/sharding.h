#pragma once

#include <map>
#include <string>
#include <vector>

#include "connectors/mongodb/client.h"
#include "core/table.h"

namespace logwake::mongodb {

// Of a key pattern such as {region: 1, _id: "hashed"}, the paths that do not lie in `_id`.
std::vector<std::string> shard_key_paths(bson::Document pattern);

// By the collections' full names. None, unless the client speaks to a router.
std::map<std::string, std::vector<std::string>> shard_keys(Client& client);

std::vector<std::string> shard_key_of(Client& client, const SourceTable& table);

}  // namespace logwake::mongodb
