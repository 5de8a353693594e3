#pragma once

#include "shape/shape.h"

namespace logwake {

// `shape` for a table: top-level fields become columns.
Shaped flatten(Layout& layout, std::span<const Change> changes, const Limits& limits,
               std::int64_t first_sequence, Purpose purpose);

}  // namespace logwake
