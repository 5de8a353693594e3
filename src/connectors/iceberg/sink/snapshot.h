#pragma once

#include "connectors/iceberg/catalog/change.h"
#include "connectors/iceberg/sink/edit.h"
#include "connectors/iceberg/sink/workshop.h"

namespace logwake::iceberg {

// Writes the deletes and manifests of the snapshot that follows `base` by this edit. A data file never has
// more than one delete file of ours, and small manifests are merged on the way.
Change write_snapshot(Workshop& workshop, const Contents& base, const Edit& edit);

}  // namespace logwake::iceberg
