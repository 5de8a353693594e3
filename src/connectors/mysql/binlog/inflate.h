#pragma once

#include <string>
#include <string_view>

// MariaDB's two ways to frame zlib data: a byte that says how wide the size is, the size, and the data.
namespace logwake::mysql {

std::string inflate_event(std::string_view bytes);
// The value of a COMPRESSED column, which may not be compressed after all.
std::string inflate_value(std::string_view bytes);

}  // namespace logwake::mysql
