#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <string>

#include <nlohmann/json.hpp>

#include "base/semaphore.h"
#include "connectors/iceberg/storage/storage.h"

namespace logwake::iceberg {

// A table's metadata as a JSON tree. A day of snapshots takes tens of megabytes in that form, so a thread
// waits while a few other large ones exist. It must not hold two.
class MetadataJson {
 public:
  MetadataJson(std::size_t text_bytes, const std::function<nlohmann::json()>& parse);

  nlohmann::json& tree() { return tree_; }
  const nlohmann::json& tree() const { return tree_; }

 private:
  std::unique_lock<Semaphore> permit_;
  nlohmann::json tree_;
};

MetadataJson read_metadata_file(Storage& storage, const std::string& file);

}  // namespace logwake::iceberg
