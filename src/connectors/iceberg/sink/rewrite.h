#pragma once

#include <span>
#include <vector>

#include "connectors/iceberg/data/deletes.h"
#include "connectors/iceberg/sink/evolve.h"
#include "connectors/iceberg/sink/workshop.h"

namespace logwake::iceberg {

// Writes the rows of these files again, but for those given, in an evolved shape.
std::vector<Written> rewrite(Workshop& workshop, Blueprint blueprint, std::span<const Fill> fills,
                             std::span<const FileRows> files);

}  // namespace logwake::iceberg
