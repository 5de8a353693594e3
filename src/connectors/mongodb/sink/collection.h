#pragma once

#include <span>
#include <string_view>

#include "connectors/mongodb/sink/store.h"
#include "connectors/mongodb/sink/write_operation.h"

namespace logwake::mongodb {

// Creates the collection with the `options` of `spec`. If the pipeline has made it before, with another
// collation or clustering, it is dropped first.
void prepare_collection(Store& store, const TableName& table, bson::Document spec);

// The same in a few round trips, for those of the operations' collections that do not exist and that the
// server does not refuse. Returns their records, which are yet to be saved.
CollectionRecords create_absent_collections(Store& store, std::span<const Operation> prepares);

bool has_same_option(std::string_view option, bson::Document options, bson::Document others);

}  // namespace logwake::mongodb
