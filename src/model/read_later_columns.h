#pragma once

#include <string>
#include <string_view>
#include <vector>

// `Change::read_later` is a list of column names, each of which ends in NUL.
namespace logwake::read_later {

// A document is marked as a whole, since a later change may have removed a field that has no name now.
inline constexpr std::string_view whole_document{"after\0", 6};

inline void add(std::string& list, std::string_view column) { list.append(column).push_back('\0'); }

inline std::vector<std::string_view> names(std::string_view list) {
  std::vector<std::string_view> columns;
  for (; !list.empty(); list.remove_prefix(columns.back().size() + 1))
    columns.push_back(list.substr(0, list.find('\0')));
  return columns;
}

// As an array of strings, which is how every changelog shows it.
std::string to_json(std::string_view list);

// Empty text is an empty list. Throws for any other text that is not an array of strings.
std::string from_json(std::string_view json);

}  // namespace logwake::read_later
