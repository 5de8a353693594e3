#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "connectors/mongodb/source/position.h"
#include "formats/bson/view.h"
#include "model/source_table.h"

namespace logwake::mongodb {

// A view of one change event.
struct ChangeEvent {
  std::string_view operation;
  ClusterTime time = 0;
  std::optional<std::int64_t> wall_time;  // In milliseconds.
  bson::Document name;                    // {db, coll}
  bson::Document new_name;
  std::string_view uuid;  // Empty for a view or a database.
  bson::Document key;
  std::optional<bson::Document> document;
  std::optional<bson::Document> before;
  std::optional<bson::Document> patch;
  bson::Document description;  // Of a change to a collection.
  bool is_fragment = false;
};

TableName table_name(bson::Document name);

// Whether a collection's options, or a change to them, switch on pre- and post-images.
bool keeps_images(bson::Document options);

ChangeEvent decode_event(bson::Document event);

}  // namespace logwake::mongodb
