#pragma once

#include "engine/context.h"

namespace logwake {

// Stores the source's head with each table whose copy has ended. Only a table that goes by names, or that may
// be patched, has a use for it.
void note_finished_reads(const Context& context);

}  // namespace logwake
