#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/compare.h"
#include "engine/witness.h"

namespace logwake {

// A key's row on each side, where it has one.
struct Sighting {
  std::optional<Print> source;
  std::optional<Print> sink;
  bool has_twin = false;  // A mirror has more rows with this key.

  std::optional<Suspect::Verdict> verdict() const;
  bool is_same_as(const Sighting& other) const;
  std::vector<std::string> differing_columns() const;
};

// Reads these keys again. If `as_of_sink`, the source is read as of the position that the sink's rows are
// at, so that a row which never stops changing can still be seen to agree. For a SQL source that takes a
// `witness`. Fills in missing source keys.
std::vector<Sighting> recheck(const Sides& sides, std::span<Suspect> suspects, bool as_of_sink, Depth depth,
                              const std::stop_token& stop, Witness* witness = nullptr);

}  // namespace logwake
