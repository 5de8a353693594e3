#pragma once

#include <cstdint>
#include <span>

#include "core/batch.h"
#include "core/limits.h"
#include "core/rows.h"
#include "shape/convert.h"
#include "shape/layout.h"

namespace logwake {

struct Shaped {
  Rows rows;
  std::int64_t misfits = 0;  // Values that went to a `__raw` column.
};

// Turns changes into rows of the layout's form, first growing `layout` until it holds them all. A mirror
// table takes only whole documents. A changelog table numbers its rows from `first_sequence`.
Shaped shape(Layout& layout, std::span<const Change> changes, const Limits& limits,
             std::int64_t first_sequence, Purpose purpose = Purpose::write);

}  // namespace logwake
