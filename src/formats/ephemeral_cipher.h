#pragma once

#include <optional>
#include <string>
#include <string_view>

// Stored progress can hold a value of a column that the user has excluded, such as the key at which a copy
// stands. It is then encrypted under a key that only this process has, and the next process starts that work
// again.
namespace logwake {

// Equal texts give equal results.
std::string encrypt_for_process(std::string_view text);

// Text that is not encrypted stays as it is. Empty if another process encrypted it.
std::optional<std::string> decrypt_for_process(std::string_view text);

}  // namespace logwake
