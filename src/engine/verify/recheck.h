#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/verify/compare.h"
#include "engine/verify/row_history.h"

namespace logwake {

// A key's row on each side, where it has one.
struct RowPair {
  std::optional<RowDigest> source;
  std::optional<RowDigest> sink;
  bool has_twin = false;  // A mirror has more rows with this key.

  std::optional<Suspect::Verdict> verdict() const;
  bool is_same_as(const RowPair& other) const;
  std::vector<std::string> differing_columns() const;
};

// Reads these keys again. If `as_of_sink`, the source is read as of the position that the sink's rows are
// at, so that a row which never stops changing can still be seen to agree. That takes a `history` if the
// source cannot read the past. Fills in missing source keys.
std::vector<RowPair> recheck(const TableSides& sides, std::span<Suspect> suspects, bool as_of_sink,
                             DigestDepth depth, const std::stop_token& stop, RowHistory* history = nullptr);

}  // namespace logwake
