#include "core/random_id.h"

#include <absl/random/random.h>
#include <fmt/format.h>

namespace logwake {

std::string random_id() {
  absl::BitGen random;
  return fmt::format("{:016x}", absl::Uniform<std::uint64_t>(random));
}

}  // namespace logwake
