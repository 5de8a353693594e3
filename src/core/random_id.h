#pragma once

#include <string>

namespace logwake {

// Sixteen hexadecimal digits.
std::string random_id();

}  // namespace logwake
