#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "model/schema.h"

namespace logwake::postgres {

// Where the text of a value has parts that DDL can change, as a tree of its types.
struct TextFormat {
  enum class Form : std::uint8_t { label, object_name, privilege, array, record, range, multirange };

  Form form = Form::label;
  std::uint32_t type = 0;
  // A record's fields, or the one type of the elements or bounds. Null for a part that DDL cannot change.
  std::vector<std::shared_ptr<const TextFormat>> parts;
};

// A built-in type stays itself, and a domain is its base type. Any other is its text, and so is one whose
// values name things in this database alone.
struct SourceColumnType {
  Column column;  // With only its type and origin.
  bool as_text = false;
  bool is_enum = false;
  std::uint32_t base = 0;  // Beneath any domains.
  std::shared_ptr<const TextFormat> format;
  bool holds_money = false;  // At any depth.

  // Of `money` and its array where that does not have two decimals. The column is `numeric` then.
  std::optional<int> money_scale;
};

}  // namespace logwake::postgres
