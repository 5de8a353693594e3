#include "rows/keys_and_digests.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "formats/bson/key.h"
#include "formats/stable_hash.h"
#include "rows/documents/prune.h"

namespace logwake {

std::string without_key_paths(std::string_view key) { return bson::id_key_of(key); }

std::uint64_t stable_digest(std::string_view document, const ColumnOptions& options,
                            std::span<const std::string> key_paths) {
  if (!options.leaves_out_fields()) return stable_hash(bson::Document{document}.bytes());
  std::set<std::string> excluded;
  return stable_hash(prune(bson::Document{document}, options, key_paths, excluded).view().bytes());
}

std::string key_digest(std::string_view key) {
  return std::ranges::all_of(key, absl::ascii_isxdigit) ? std::string{key} : sha256_hex(key);
}

}  // namespace logwake
