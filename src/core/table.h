#pragma once

#include <compare>
#include <string>
#include <vector>

namespace logwake {

struct TableName {
  std::string space;  // A PostgreSQL schema, or a MongoDB database.
  std::string name;

  std::string text() const { return space + "." + name; }
  auto operator<=>(const TableName&) const = default;
};

// A table is its `id`, which outlives a rename and is never used again. The name is only the last known.
struct SourceTable {
  TableName name;
  std::string id;
  bool keyless = false;                // Its rows are a multiset, as a view's are.
  std::vector<std::string> shard_key;  // The paths that tell documents apart, besides `_id`.

  bool operator==(const SourceTable&) const = default;
};

}  // namespace logwake
