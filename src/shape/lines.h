#pragma once

#include <span>

#include "core/batch.h"
#include "core/limits.h"
#include "core/rows.h"
#include "shape/layout.h"

namespace logwake {

inline constexpr std::string_view deleted_mark = "_deleted";
inline constexpr std::string_view truncated_mark = "_truncated";

// `shape` for a stream: a JSON object for each change, in which a document stays whole.
Rows render_lines(const Layout& layout, std::span<const Change> changes, const Limits& limits);

}  // namespace logwake
