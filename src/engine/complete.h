#pragma once

#include <cstddef>
#include <span>

#include "engine/context.h"
#include "engine/step.h"

// Writing a table's changes from the log, with the documents that it did not send fetched in batches.
// They are fetched as of the last change, so each is as of its own change or later.
namespace logwake {

// Only the last change to each key is written. One whose document is gone is left alone: the change that
// removed it is still to come.
void write_folded(const Context& context, Table& table, std::span<const Change> changes, Step& step);

// Every change is written, in order. One whose document is gone says so.
void write_each(const Context& context, Table& table, std::span<const Change> changes, Step& step);

}  // namespace logwake
