#include "model/read_later_columns.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace logwake::read_later {

std::string to_json(std::string_view list) {
  return nlohmann::json(names(list)).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string from_json(std::string_view json) {
  std::string list;
  if (json.empty()) return list;
  try {
    for (const auto& column : nlohmann::json::parse(json).get<std::vector<std::string>>()) add(list, column);
  } catch (const nlohmann::json::exception&) {
    throw Error{Remedy::intervene, "its header logwake.read_later cannot be read"};
  }
  return list;
}

}  // namespace logwake::read_later
