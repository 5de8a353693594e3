#pragma once

#include <cstddef>
#include <memory>

#include "core/source.h"

namespace logwake {

// Reads `log` on a thread of its own, at most about `bytes` ahead, so that decoding overlaps with writing.
std::unique_ptr<Log> read_ahead(std::unique_ptr<Log> log, std::size_t bytes);

}  // namespace logwake
