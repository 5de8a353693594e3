#pragma once

#include <cstdint>

#include "core/definition.h"
#include "core/limits.h"
#include "shape/layout.h"

// How a SQL table's layout follows its definition.
namespace logwake {

// A mirror gets the definition's columns. A changelog keeps its history: a column that was dropped, or whose
// new type cannot hold the old values, stays as a spare.
Layout defined(Layout layout, Definition definition, const Limits& limits);

// For another table that has taken the name of this one: columns go on by name.
Layout rebound(Layout layout, const Definition& other);

// Whether the rows that the sink has are still right once its columns are altered, if the log showed every
// change.
bool is_seamless(const Layout& before, const Layout& after);

// Whether a row's message keeps the bytes of its key, which are what Kafka goes by.
bool spells_keys_alike(const Layout& before, const Layout& after);

// Whether a mirror table's rows can stay in it through the alteration, with their key and their values.
bool keeps_rows(const Layout& before, const Layout& after);

}  // namespace logwake
