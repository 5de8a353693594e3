#include "connectors/mongodb/filter/like.h"

#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace logwake::mongodb {

std::string regex_of(std::string_view pattern) {
  std::vector<std::string> segments(1);
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '%') {
      segments.emplace_back();
    } else if (pattern[i] == '_') {
      segments.back() += '.';
    } else {
      const auto byte = static_cast<unsigned char>(pattern[pattern[i] == '\\' ? ++i : i]);
      const bool is_plain = absl::ascii_isalnum(byte) || !absl::ascii_isascii(byte);
      segments.back() += is_plain ? std::string{pattern[i]} : fmt::format("\\x{:02x}", byte);
    }
  }
  std::string regex = segments.front();
  // The first place that a segment fits is as good as any, so nothing needs to backtrack.
  for (std::size_t i = 1; i + 1 < segments.size(); ++i) regex += "(?>.*?" + segments[i] + ")";
  if (segments.size() > 1) regex += ".*" + segments.back();
  return regex + "\\z";
}

std::optional<std::string> prefix_of(std::string_view pattern) {
  std::string prefix;
  std::size_t i = 0;
  for (; i < pattern.size() && pattern[i] != '%' && pattern[i] != '_'; ++i)
    prefix += pattern[pattern[i] == '\\' ? ++i : i];
  return !prefix.empty() && pattern.substr(i) == "%" ? std::optional{prefix} : std::nullopt;
}

}  // namespace logwake::mongodb
