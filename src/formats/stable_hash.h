#pragma once

#include <cstdint>
#include <string_view>

#include <xxhash.h>

namespace logwake {

// The same in every process and release, so it can be stored.
inline std::uint64_t stable_hash(std::string_view bytes) { return XXH3_64bits(bytes.begin(), bytes.size()); }

}  // namespace logwake
