#pragma once

#include <string_view>

#include "formats/bson/builder.h"
#include "formats/bson/view.h"

namespace logwake::bson {

// Turns an `_id` into the one-field document that stands for it in scans, the log and lookups.
//
// MongoDB takes 1, 1.0 and NumberDecimal("1.00") for the same id, at any depth, and a symbol for its
// string. Here they get the same bytes: a number becomes a long if it is one, else a double if it is
// exactly one, else a decimal without trailing zeros. Collations need no care, because the server
// always reports an id as it is stored.
class KeyEncoder {
 public:
  // Valid until the next call.
  std::string_view encode(const Element& id);

 private:
  Builder key_;
};

// Adds a number in plain notation in that same form. False if no BSON number has this value.
bool add_key_number(Builder& out, std::string_view name, std::string_view plain);

}  // namespace logwake::bson
