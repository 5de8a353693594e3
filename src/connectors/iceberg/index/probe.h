#pragma once

#include <cstdint>
#include <functional>

#include "connectors/iceberg/format/puffin.h"
#include "connectors/iceberg/index/segment.h"

namespace logwake::iceberg {

// Keys whose rows have to go. A unique key takes all the rows that have it, and any other takes one.
class Probe {
 public:
  // It is given a row, and tells whether that was still there.
  using Remove = std::function<bool(std::uint32_t)>;

  Probe(Segment keys, bool is_unique) : keys_{std::move(keys)}, is_unique_{is_unique} {}

  void strike(const Segment& file, const Remove& remove);

  // For a file's own keys: each takes the earlier rows that have it.
  void strike_itself(const Remove& remove);

 private:
  using Group = std::span<const std::uint64_t>;

  void join(const Run& keys, const Run& rows, const Remove& remove);
  void match(const Run& keys, Group wanted, const Run& rows, Group found, const Remove& remove);

  Segment keys_;
  bool is_unique_;
  Positions spent_;
};

}  // namespace logwake::iceberg
