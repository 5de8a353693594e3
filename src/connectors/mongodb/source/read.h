#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/source/position.h"
#include "core/batch.h"

// Reading a collection by its UUID, whatever it is called by now.
namespace logwake::mongodb {

ClusterTime latest_write(Client& client);

// Returns once a majority has every write up to `time`. The primary then shows them all, with no holes.
void await_majority(Client& client, ClusterTime time);

// `verb` is "find" or "aggregate", and `arguments` the rest of that command. Null if the collection is gone.
std::unique_ptr<Cursor> read_collection(Client& client, const SourceTable& table, std::string_view verb,
                                        const bson::Builder& arguments, ClusterTime floor);

// Leaves out the document whose key is `skipped`.
Batch to_batch(const SourceTable& table, bson::Document documents, std::string_view skipped = {});

void fetch_documents(Client& client, const SourceTable& table, std::span<const std::string_view> keys,
                     ClusterTime at, const std::function<void(const Batch&)>& take);

}  // namespace logwake::mongodb
