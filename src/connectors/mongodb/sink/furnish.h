#pragma once

#include <optional>

#include "connectors/mongodb/sink/store.h"
#include "core/schema.h"

// Making a collection like its source in all but its documents. A blueprint has the source's `options` and
// `indexes`, as the server lists them.
namespace logwake::mongodb {

// Its entry in the list of collections, if it exists.
std::optional<bson::Builder> listed_collection(Client& client, const TableName& table);

// Creates it. One whose collation or clustering is not the blueprint's is dropped first.
void prepare_collection(Store& store, const TableName& table, bson::Document blueprint);

// `builder` is for the commands that build indexes, and may give up waiting for them.
void furnish_collection(Store& store, Client& builder, const TableName& table, const Blueprint& blueprint);

// Those that the pipeline made. False if there are none.
bool drop_unique_indexes(Store& store, const TableName& table);

}  // namespace logwake::mongodb
