#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "connectors/iceberg/catalog/catalog.h"

namespace logwake::iceberg {

inline constexpr std::int64_t none_aged = -1;

struct Expiry {
  TableName table;
  std::string uuid;
  std::string name_prefix;  // What the names of the pipeline's files in this table start with.
  std::string name_floor;   // The pipeline's files that sort before this are committed, or never will be.
  std::int64_t last_sequence = 0;  // The table has at most so many snapshots.

  // Expires the snapshots that were replaced longer ago than `retention`, then deletes the files that only
  // they needed, and the pipeline's orphans. Returns the sequence number up to which files are aged; see
  // `Compaction`.
  std::int64_t run(Catalog& catalog, std::chrono::milliseconds retention, const std::stop_token& stop) const;
};

}  // namespace logwake::iceberg
