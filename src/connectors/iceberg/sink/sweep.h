#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "connectors/iceberg/catalog/catalog.h"

namespace logwake::iceberg {

struct Sweep {
  TableName table;
  std::string mark;   // What the names of the pipeline's files in this table start with.
  std::string floor;  // Whichever of those sort before this have been committed by now, or never will be.

  // Expires the snapshots that were replaced longer ago than `retention`, then deletes those of the
  // pipeline's files that no snapshot needs.
  void run(Catalog& catalog, std::chrono::milliseconds retention, const std::stop_token& stop) const;
};

}  // namespace logwake::iceberg
