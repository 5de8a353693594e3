#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "shape/print.h"

// Messages as prints. A print's key is the message's own, byte for byte, since Kafka goes by that.
namespace logwake {

void print_messages(const Layout& layout, const Rows& rows, Depth depth,
                    const std::function<void(Print&)>& take);

// The source's key for the key of such a print, if a row can have it.
std::optional<std::string> source_key_of_message(const Layout& layout, std::string_view key);

Rows tombstones(const Layout& layout, std::span<const std::string_view> keys);

}  // namespace logwake
