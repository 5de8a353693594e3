#pragma once

#include <string_view>

#include "formats/bson/builder.h"

// Parts of write commands.
namespace logwake::mongodb {

inline bson::Builder change_of(const bson::Builder& filter, const bson::Builder& change,
                               bool upsert = false) {
  return bson::Builder{"q", filter}.add("u", change).add("upsert", upsert);
}

inline bson::Builder update_command(std::string_view collection, const bson::Builder& change) {
  return bson::Builder{"update", collection}.add("updates", bson::Builder{}.push(change).array());
}

inline bson::Builder with_majority(bson::Builder command) {
  command.add("writeConcern", bson::Builder{"w", "majority"});
  return command;
}

// `limit` is 1, or 0 for all that match.
inline bson::Builder deletion(const bson::Builder& filter, int limit = 0) {
  return bson::Builder{"q", filter}.add("limit", limit);
}

}  // namespace logwake::mongodb
