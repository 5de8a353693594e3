#pragma once

#include "connectors/mongodb/filter/cases.h"

namespace logwake::mongodb {

// The cases of the four sorts of number, for a test whose literals are numbers.
void add_numbers(Cases& cases, const Test& test);

// The numbers that could be spelled as `plain`.
void add_numbers_spelled(Cases& cases, std::string_view plain);

}  // namespace logwake::mongodb
