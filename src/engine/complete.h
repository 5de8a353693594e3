#pragma once

#include <vector>

#include "engine/context.h"
#include "engine/step.h"

namespace logwake {

// Writes a table's changes from the log, with what it did not send fetched in batches. That is fetched as of
// the last change, so each part of a row is as of its own change or later.
//
// A mirror gets only the last change to each key. One whose row is gone is left alone: the change that
// removed it is still to come. A changelog gets every change, in order, and one whose row is gone says what
// it lacks.
void write_changes(const Context& context, Table& table, std::vector<Change> changes, Step& step);

}  // namespace logwake
