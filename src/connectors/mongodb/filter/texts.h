#pragma once

#include <cstdint>

#include "connectors/mongodb/filter/cases.h"

namespace logwake::mongodb {

enum class Collation : std::uint8_t {
  simple,
  other,    // A query can ask for the simple one in its place.
  unknown,  // Or it cannot be overridden, as on a view.
};

// The cases of every sort, for a test of a text column: it holds them all, each in its spelling.
void add_texts(Cases& cases, const Test& test, Collation collation);

}  // namespace logwake::mongodb
