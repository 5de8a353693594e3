#pragma once

#include <map>
#include <string>
#include <vector>

#include "connectors/mongodb/client.h"
#include "connectors/mongodb/source/position.h"
#include "model/source_table.h"

namespace logwake::mongodb {

// Of a key pattern such as {region: 1, _id: "hashed"}, the paths that do not lie in `_id`.
std::vector<std::string> shard_key_paths(bson::Document pattern);

// The shard keys, by the collections' full names. Empty unless the client speaks to a router.
std::map<std::string, std::vector<std::string>> shard_keys(Client& client, const bson::Builder& filter = {});

std::vector<std::string> shard_key_of(Client& client, const SourceTable& table);

// A stream reads only the present shards, so it would silently lack what a removed shard had logged.
bool has_lost_shard_since(Client& client, ClusterTime time);

}  // namespace logwake::mongodb
