#pragma once

#include <string>

#include "connectors/iceberg/format/fields.h"

namespace parquet {
class FileMetaData;
}

namespace logwake::iceberg {

// A manifest's counts and bounds for a file, packed. The file has one column for each field.
std::string metrics_of(const parquet::FileMetaData& footer, const Fields& fields);

}  // namespace logwake::iceberg
