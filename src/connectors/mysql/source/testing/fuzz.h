#pragma once

#include <string_view>

#include "core/source.h"

namespace logwake::mysql::testing {

// `input` is a binlog file less its first four bytes. Gives what comes before the first bad event.
Stretch read_binlog(std::string_view input);

}  // namespace logwake::mysql::testing
