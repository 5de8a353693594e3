#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/table.h"

namespace logwake {

enum class Kind : std::uint8_t {
  boolean,
  int32,
  int64,
  float64,
  decimal,  // Has a precision and a scale.
  numeric,  // Unbounded, with NaN and the infinities.
  text,
  bytes,
  uuid,
  date,
  instant,
  json,
};

struct Type {
  Kind kind = Kind::text;
  int precision = 0;
  int scale = 0;

  // The names are those of standard SQL and PostgreSQL, as users write them under `types:`.
  static std::optional<Type> parse(std::string_view name);
  std::string name() const;

  bool operator==(const Type&) const = default;
};

// Whether a column can be retyped with its values kept. Every other change of type clears it.
bool widens(Type from, Type to);

struct Column {
  int id = 0;
  std::string name;
  Type type;
  bool key = false;
  std::optional<std::string> initial;  // What rows hold that are older than the column.

  bool operator==(const Column&) const = default;
};

// A table as a sink holds it.
struct Schema {
  TableName table;
  std::vector<Column> columns;

  const Column* find(int id) const;
  std::vector<Column> key() const;  // Empty if rows are only appended.

  // Whether this is `earlier`, with no change but new columns.
  bool extends(const Schema& earlier) const;

  bool operator==(const Schema&) const = default;
};

}  // namespace logwake
