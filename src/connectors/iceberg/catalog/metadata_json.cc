#include "connectors/iceberg/catalog/metadata_json.h"

#include "connectors/iceberg/format/compression.h"
#include "connectors/iceberg/format/metadata.h"

namespace logwake::iceberg {

MetadataJson::MetadataJson(std::size_t text_bytes, const std::function<nlohmann::json()>& parse) {
  constexpr std::size_t large_text_bytes = 256 << 10;
  static Semaphore large_trees{4};
  if (text_bytes >= large_text_bytes) permit_ = std::unique_lock{large_trees};
  tree_ = parse();
}

MetadataJson read_metadata_file(Storage& storage, const std::string& file) {
  auto text = storage.read(file);
  try {
    if (file.ends_with(".gz.metadata.json")) text = decompressed(text, Compression::gzip);
    return {text.size(), [&] { return nlohmann::json::parse(text); }};
  } catch (const std::exception& fault) {
    throw unreadable(file, fault);
  }
}

}  // namespace logwake::iceberg
