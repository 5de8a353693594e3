#pragma once

#include <functional>

#include "connectors/mongodb/client.h"
#include "connectors/mongodb/source/position.h"
#include "core/source.h"

// A chunk is a range of the `_id` index, read with `min` and `max`. Unlike `$gt` and `$lt`, which stay
// within one BSON type, those follow the index's own order, across types and under its collation.
namespace logwake::mongodb {

CopyPlan split_collection(Client& client, const SourceTable& table, int workers, ClusterTime floor);

void scan_range(Client& client, const SourceTable& table, const Chunk& chunk, ClusterTime floor,
                const std::function<bool(const Piece&)>& take);

}  // namespace logwake::mongodb
