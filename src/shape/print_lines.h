#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/json_object.h"
#include "shape/print.h"

namespace logwake {

// Reads the lines of a stream back as prints. One that cannot be read stands for a row that the source lacks.
class LinePrinter {
 public:
  LinePrinter(const Layout& layout, Depth depth);

  Print read(std::string_view line);

  // The source's key for the key of such a print, if a row can have it.
  static std::optional<std::string> source_key(const Layout& layout, std::string_view key);

 private:
  std::string key_in(JsonMembers members, std::string_view line) const;
  void digest(Print& print, std::string_view row);

  const Layout& layout_;
  Depth depth_;
  std::vector<std::string> key_names_;
  JsonObjectReader outer_;
  JsonObjectReader inner_;
};

}  // namespace logwake
