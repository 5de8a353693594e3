#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "core/format.h"

namespace logwake {

// What a sink can hold. The steps in shape/ make rows fit, so that a sink only encodes and commits.
struct Limits {
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  // With neither of these two, it holds tables of columns.
  bool holds_lines = false;      // Each row whole, as a line of JSON. It only ever appends.
  bool holds_documents = false;  // Each row whole, as BSON.
  bool holds_messages = false;   // Its lines have keys and headers, and a key can be removed.
  bool keeps_rows = true;        // So that they can be read back, and any process can write them.

  Format format;  // Of its lines.

  // Its commits are dear. So it keeps transactions back until `settle`, which comes once an interval.
  bool gathers_commits = false;
  bool keys_changelogs = true;  // By `_seq`. Otherwise a changelog's rows are only appended.

  std::string system;  // It holds every value of a column that has this origin.

  std::size_t name_bytes = none;
  std::size_t space_bytes = none;    // If that is less.
  std::string forbidden_characters;  // In the name of a table.
  std::string forbidden_in_spaces;   // Besides those.
  bool folds_case = false;           // Its readers take column names for the same that differ only so.
  std::vector<std::string> reserved_columns;
  std::vector<std::string> reserved_space_prefixes;
  std::vector<std::string> reserved_spaces;

  std::size_t key_bytes = none;

  // A row holds values shorter than `inline_bytes` itself, and a pointer to each longer one.
  std::size_t row_bytes = none;
  std::size_t inline_bytes = 0;
  std::size_t pointer_bytes = 0;

  std::int64_t earliest_instant = std::numeric_limits<std::int64_t>::min();  // In microseconds.

  // It has no decimal NaN and no 24:00, and its lists have one dimension.
  bool plain_values = false;

  // Whether a JSON column reorders and spaces its text, as PostgreSQL's jsonb does.
  bool normalizes_json = false;
};

}  // namespace logwake
