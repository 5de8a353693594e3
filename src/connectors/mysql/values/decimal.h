#pragma once

#include <string>
#include <string_view>

#include "connectors/mysql/values/bytes.h"

namespace logwake::mysql {

// From its binary form, with all its decimals. The result is in `scratch`.
std::string_view read_decimal(ByteReader& in, int precision, int scale, std::string& scratch);

}  // namespace logwake::mysql
