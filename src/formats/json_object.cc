#include "formats/json_object.h"

#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <simdjson.h>

namespace logwake {

struct JsonObjectReader::Parser {
  simdjson::ondemand::parser parser;
  std::string padded;
  std::vector<Member> members;
};

JsonObjectReader::JsonObjectReader() : parser_{std::make_unique<Parser>()} {}

JsonObjectReader::~JsonObjectReader() = default;

std::span<const JsonObjectReader::Member> JsonObjectReader::split(std::string_view json) {
  auto& [parser, padded, members] = *parser_;
  members.clear();
  padded.assign(json).append(simdjson::SIMDJSON_PADDING, ' ');
  try {
    simdjson::ondemand::document document = parser.iterate(padded.data(), json.size(), padded.size());
    for (simdjson::ondemand::field field : document.get_object()) {
      const std::string_view name = field.escaped_key();
      members.push_back(
          {.name = name, .value = absl::StripAsciiWhitespace(field.value().raw_json().value())});
    }
    if (!document.at_end()) members.clear();
  } catch (const simdjson::simdjson_error&) {
    members.clear();
  }
  return members;
}

}  // namespace logwake
