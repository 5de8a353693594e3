#pragma once

#include <cstdint>

#include "core/schema.h"

namespace logwake::postgres {

// A built-in type stays itself, and a domain is its base type. Any other is its text, and so is one whose
// values name things in this database alone.
struct SourceType {
  Column column;  // With only its type and origin.
  bool as_text = false;
  bool is_enum = false;
  std::uint32_t base = 0;  // Beneath any domains.
};

}  // namespace logwake::postgres
