#pragma once

#include <cstdint>
#include <string>

#include "formats/bson/view.h"

namespace logwake::bson {

enum class JsonStyle : std::uint8_t {
  exact,       // Escapes NUL as \u0000, and a byte that is not UTF-8 as \udc80 to \udcff.
  clean,       // Puts U+FFFD for those.
  normalized,  // Clean, with members ordered and spaced as PostgreSQL prints jsonb.
};

// Appends relaxed Extended JSON. libbson's writer will not do: it is several times slower, gives up on
// some values that MongoDB stores, and spells numbers in ways that a JSON column would change.
//
// In the other two styles, returns false if a JSON column could not hold the value whole: text was replaced,
// or a name repeats.
bool append_json(std::string& out, const Element& value, JsonStyle style);
bool append_json(std::string& out, Document document, JsonStyle style);

// Text as a JSON string, in the exact style.
void append_json_string(std::string& out, std::string_view text);

}  // namespace logwake::bson
