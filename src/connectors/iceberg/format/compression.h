#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace logwake::iceberg {

enum class Codec : std::uint8_t { deflate, gzip, zstandard, snappy };

std::string deflated(std::string_view bytes);
std::string expanded(std::string_view bytes, Codec codec);

}  // namespace logwake::iceberg
