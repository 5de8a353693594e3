#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/partitioning.h"
#include "model/source_table.h"

namespace logwake {

enum class Kind : std::uint8_t {
  boolean,
  int16,
  int32,
  int64,
  float32,
  float64,
  decimal,  // Has a precision and a scale.
  numeric,  // Unbounded, with NaN and the infinities.
  text,
  bytes,
  uuid,
  date,
  time,
  timestamp,  // With no zone.
  instant,
  interval,  // As ISO 8601 text.
  json,
  list,   // As the text of a SQL array.
  other,  // As the source's own text.
};

inline bool is_moment(Kind kind) { return kind == Kind::timestamp || kind == Kind::instant; }

struct Type {
  Kind kind = Kind::text;
  int precision = 0;
  int scale = 0;
  Kind element = Kind::text;  // Of a list.

  // The names are those of standard SQL and PostgreSQL, as users write them under `types:`.
  static std::optional<Type> parse(std::string_view name);
  std::string name() const;

  // Whether `types:` takes it.
  bool can_be_pinned() const {
    using enum Kind;
    return std::ranges::contains(
        std::array{boolean, int32, int64, float64, decimal, numeric, text, bytes, uuid, date, instant, json},
        kind);
  }

  bool operator==(const Type&) const = default;
};

// Whether a column can be retyped with its values kept. Every other change of type clears it.
bool widens(Type from, Type to);

// How a SQL source declared a column. A sink of the same system declares it so too.
struct Origin {
  std::string system;
  std::string declared;

  bool operator==(const Origin&) const = default;
};

// The first number in the brackets of a declared type: a length, or digits of a second.
std::optional<int> first_modifier(std::string_view declared);

// The rest of a column's declaration in its source, which only Debezium's format carries.
struct Declaration {
  std::string type;                 // Where the origin does not tell it.
  std::vector<std::string> labels;  // Of an enum or a set.
  bool required = false;
  std::optional<std::string> default_value;  // The default of a required column, if it is a constant.
  bool has_computed_default = false;

  bool operator==(const Declaration&) const = default;
};

struct Column {
  int id = 0;
  std::string name;
  Type type;
  bool key = false;
  std::optional<std::string> initial;  // What rows hold that are older than the column.
  Origin origin;
  Declaration declaration;

  std::string type_name() const { return origin.declared.empty() ? type.name() : origin.declared; }
  bool has_type_of(const Column& other) const { return type == other.type && origin == other.origin; }
  bool operator==(const Column&) const = default;
};

// `widens` for columns, which also counts what their origins declare, such as a length.
bool widens(const Column& from, const Column& to);

// A table as a sink holds it.
struct SinkSchema {
  TableName table;
  std::vector<Column> columns;
  std::vector<int> key_order;               // The ids of the key's columns, if not in the order above.
  std::vector<PartitionTerm> partition_by;  // May name columns that have yet to appear.

  const Column* find(int id) const;
  std::vector<Column> key() const;  // Empty if rows are only appended.

  // Whether this is `earlier`, with no change but new columns.
  bool extends(const SinkSchema& earlier) const;

  bool operator==(const SinkSchema&) const = default;
};

}  // namespace logwake
