#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/debezium/codec.h"

namespace logwake::debezium {

struct SchemaColumn {
  Column column;  // With no id.
  Codec codec;
  std::string stand_in;  // What a delete has in its place, if the log did not send it. As JSON.
};

// The columns of a key's schema, or of the rows in an envelope's. It throws if the schema is neither.
std::vector<SchemaColumn> columns_in(std::string_view schema, std::string_view connector);

}  // namespace logwake::debezium
