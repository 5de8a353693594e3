#pragma once

#include <span>
#include <string>
#include <vector>

#include "connectors/iceberg/format/manifest.h"

namespace logwake::iceberg {

Listing listing_of(const nlohmann::json& record);

std::vector<Listing> read_manifest_list(std::string_view bytes, const std::string& path);

struct NewManifestList {
  std::string bytes;
  std::int64_t numbered_rows = 0;  // In format 3, it gives row ids to the manifests that have none.
};

NewManifestList write_manifest_list(std::span<const Listing> manifests, const Stamp& stamp);

}  // namespace logwake::iceberg
