#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "shape/shape.h"

namespace logwake {

// `shape` for a SQL table that is written to a table.
Shaped place(Layout& layout, std::span<const Change> changes, const Limits& limits,
             std::int64_t first_sequence);

// From a source's keys to the cells of a mirror's key, less those that it cannot hold; and back.
Rows place_keys(const Layout& layout, std::span<const std::string_view> keys);
std::optional<std::string> unplace_key(const Layout& layout, const Rows& row);

}  // namespace logwake
