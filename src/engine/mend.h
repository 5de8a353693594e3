#pragma once

#include <span>

#include "engine/compare.h"
#include "engine/context.h"
#include "engine/step.h"

namespace logwake {

// Makes these keys' rows what the source has now, writing or deleting each. The log must be held, as for a
// piece of a copy, and then it does no harm if a suspect was right all along. The suspects' keys must be
// from a layout with the table's present identifying columns.
void mend(const Context& context, Table& table, std::span<const Suspect> suspects, Step& step,
          const Observer& observer = {});

}  // namespace logwake
