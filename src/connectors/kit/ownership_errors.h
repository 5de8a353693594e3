#pragma once

#include <fmt/format.h>

#include "base/error.h"
#include "base/shell_word.h"

// A table has one pipeline, which takes rows that it did not write only if it is told to adopt them. These
// are a sink's refusals. `place` is what holds the table there, and `other_ways` are that sink's own ways
// out.
namespace logwake {

inline Error owned_elsewhere(std::string_view place, std::string_view owner, std::string_view other_ways) {
  return {Remedy::intervene, fmt::format("{} belongs to the pipeline '{}'", place, owner),
          fmt::format("{}; or run 'logwake drop' with the file or the flags of the pipeline '{}', and then "
                      "adopt or remove what it has left",
                      other_ways, owner)};
}

inline Error not_adopted(
    std::string_view place, std::string_view contents, std::string_view table, std::string_view other_ways,
    std::string_view adoption = "and only if it keeps a mirror, make it equal to its source") {
  return {Remedy::intervene, fmt::format("{} holds {} that this pipeline did not put there", place, contents),
          fmt::format("{}; or, where the pipeline copies, {} with run --adopt {}", other_ways, adoption,
                      shell_word(table))};
}

// Another pipeline has claimed the table since it was checked. The next attempt tells which.
inline Error just_taken(const std::string& place) { return {Remedy::retry, place + " was just taken"}; }

}  // namespace logwake
