#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "connectors/postgres/connection.h"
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

// What a type is never changes, so it is asked once.
class Types {
 public:
  std::optional<SourceType> known(std::uint32_t type, std::int32_t modifier) const;
  SourceType resolve(Connection& connection, std::uint32_t type, std::int32_t modifier);

 private:
  SourceType look_up(Connection& connection, std::uint32_t type, std::int32_t modifier);

  mutable std::mutex mutex_;
  std::map<std::pair<std::uint32_t, std::int32_t>, SourceType> known_;
};

}  // namespace logwake::postgres
