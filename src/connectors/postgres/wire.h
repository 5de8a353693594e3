#pragma once

#include <bit>
#include <concepts>
#include <string>
#include <string_view>

#include "core/error.h"

// Integers as PostgreSQL sends them: most significant byte first.
namespace logwake::postgres {

static_assert(std::endian::native == std::endian::little);

template <std::integral Integer>
void put(std::string& out, Integer value) {
  value = std::byteswap(value);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Reads one integer, and moves `bytes` past it.
template <std::integral Integer>
Integer take(std::string_view& bytes) {
  Integer value{};
  if (bytes.size() < sizeof value) {
    throw Error{Remedy::intervene, "PostgreSQL sent a value that is too short for its type",
                "undo any change to the types of the mirror's columns"};
  }
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return std::byteswap(value);
}

}  // namespace logwake::postgres
