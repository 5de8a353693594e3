#pragma once

#include <string>
#include <vector>

#include "base/table_name.h"

namespace logwake {

// A table is its `id`, which outlives a rename and is never used again. The name is only the last known.
struct SourceTable {
  TableName name;
  std::string id;
  bool keyless = false;                // Its rows have no key, as a view's have not.
  std::vector<std::string> key_paths;  // Fields besides `_id` that tell documents apart: a shard key.

  // With no name this stands for every table of its namespace, and with no namespace for every one at all.
  bool covers(const TableName& other) const {
    return name.space.empty() ||
           (name.space == other.space && (name.name.empty() || name.name == other.name));
  }

  bool operator==(const SourceTable&) const = default;
};

}  // namespace logwake
