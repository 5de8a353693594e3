#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/limits.h"
#include "core/rows.h"
#include "shape/layout.h"

// From a source's keys to a sink's, and back.
namespace logwake {

// Keys that the layout cannot hold are left out: no row has them.
Rows sink_keys(const Layout& layout, std::span<const std::string_view> keys, const Limits& limits);

// `row` is one, in the columns of `layout.identifying()`. Empty if the source can have no such row.
std::optional<std::string> source_key_of(const Layout& layout, const Rows& row);

}  // namespace logwake
