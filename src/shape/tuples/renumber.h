#pragma once

#include <optional>

#include "core/definition.h"

namespace logwake {

// Where a source goes by names, its catalog numbers columns anew each time. This gives each the id of its
// namesake in `known`, and a fresh one otherwise. Any other definition stays as it is.
//
// A new column takes the id of one that was left out and is gone, as that may have been renamed unseen.
Definition renumbered(Definition found, const Definition& known);

// The same for the columns of a heading. Empty if it lacks a part of the key.
std::optional<Definition> as_headed(const Definition& known, const Heading& heading);

}  // namespace logwake
