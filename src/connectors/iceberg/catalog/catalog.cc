#include "connectors/iceberg/catalog/catalog.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "formats/stable_hash.h"

namespace logwake::iceberg {

std::string folder_name(std::string_view name) {
  constexpr std::size_t max_bytes = 100;
  std::string plain = absl::AsciiStrToLower(name.substr(0, max_bytes));
  std::ranges::replace_if(plain, [](unsigned char c) { return !absl::ascii_isalnum(c); }, '_');
  return plain == name ? plain : fmt::format("{}_{:016x}", plain, stable_hash(name));
}

std::string location_under(const std::string& root, const TableName& name) {
  return fmt::format("{}/{}/{}", root, folder_name(name.space), folder_name(name.name));
}

}  // namespace logwake::iceberg
