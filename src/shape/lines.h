#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "core/batch.h"
#include "core/rows.h"
#include "shape/layout.h"

namespace logwake {

inline constexpr std::string_view deleted_mark = "_deleted";
inline constexpr std::string_view truncated_mark = "_truncated";

// In a mirror stream, a row's own `_deleted` must not read as Logwake's.
std::string spell_mirrored(std::string_view name);

// A JSON object for each change, in which a document stays whole. The key is only for messages.
using LineTaker = std::function<void(const Change&, std::string_view line, std::string_view key)>;
void for_each_line(const Layout& layout, std::span<const Change> changes, const LineTaker& take);

// `shape` for a stream of such lines.
Rows render_lines(const Layout& layout, std::span<const Change> changes);

}  // namespace logwake
