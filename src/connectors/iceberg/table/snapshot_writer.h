#pragma once

#include "connectors/iceberg/catalog/metadata_change.h"
#include "connectors/iceberg/table/edit.h"
#include "connectors/iceberg/write/write_context.h"

namespace logwake::iceberg {

struct WrittenSnapshot {
  MetadataChange change;
  NewManifests manifests;
};

// Writes the deletes and manifests of the snapshot that follows `base` by this edit. A data file never has
// more than one delete file of ours, and small manifests are merged on the way.
WrittenSnapshot write_snapshot(WriteContext& context, const TableContents& base, const Edit& edit);

}  // namespace logwake::iceberg
