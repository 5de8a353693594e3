#pragma once

#include "connectors/mongodb/filter/cases.h"

// The cases of a column's own sort, for tests whose literals are of that sort.
namespace logwake::mongodb {

void add_booleans(Cases& cases, const Test& test);
void add_dates(Cases& cases, const Test& test);
void add_uuids(Cases& cases, const Test& test);

}  // namespace logwake::mongodb
