#pragma once

#include <cstdint>

namespace logwake::mysql {

// The server's numbers for its types. The old forms of time are gone from rows, and live on inside JSON.
enum class FieldType : std::uint8_t {
  int8 = 1,
  int16 = 2,
  int32 = 3,
  float32 = 4,
  float64 = 5,
  old_timestamp = 7,
  int64 = 8,
  int24 = 9,
  date = 10,
  old_time = 11,
  old_datetime = 12,
  year = 13,
  varchar = 15,
  bit = 16,
  timestamp = 17,
  datetime = 18,
  time = 19,
  compressed_blob = 140,
  compressed_varchar = 141,
  vector = 242,
  json = 245,
  decimal = 246,
  enumeration = 247,
  set = 248,
  blob = 252,
  var_string = 253,
  string = 254,
  geometry = 255,
};

}  // namespace logwake::mysql
