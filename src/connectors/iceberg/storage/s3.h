#pragma once

#include <memory>

#include "connectors/iceberg/options.h"

namespace arrow::fs {
class FileSystem;
}

namespace logwake::iceberg {

// One client serves all that have the same access.
std::shared_ptr<arrow::fs::FileSystem> s3_client(const S3Access& access);

// With the keys that AWS's tools would find, unless it has its own.
S3Access with_keys(S3Access access);

}  // namespace logwake::iceberg
