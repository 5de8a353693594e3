#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/source_type.h"

namespace logwake::postgres {

// What a type is never changes, so it is asked once.
class Types {
 public:
  SourceType resolve(Connection& connection, std::uint32_t type, std::int32_t modifier);

 private:
  SourceType look_up(Connection& connection, std::uint32_t type, std::int32_t modifier);

  std::mutex mutex_;
  std::map<std::pair<std::uint32_t, std::int32_t>, SourceType> known_;
};

}  // namespace logwake::postgres
