#pragma once

#include <string_view>

#include "formats/bson/builder.h"

// Each of these adds nothing, and returns false, if BSON cannot hold the value exactly.
namespace logwake::bson {

bool add_decimal128(Builder& out, std::string_view name, std::string_view number);

// Unlike Extended JSON, it gives no meaning to names such as "$date".
bool add_plain_json(Builder& out, std::string_view name, std::string_view json);

}  // namespace logwake::bson
