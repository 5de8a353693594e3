#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "engine/compare.h"

namespace logwake {

// A SQL table cannot be read as of a past position. But a row that keeps changing is in the log, and its last
// change up to a position tells what it was there.
class Witness {
 public:
  // It has to begin before the position that it will be asked about.
  Witness(Source& source, const Position& from, const Selection& selection);

  // Hands over the table's changes up to `position`, in order. False if they cannot all be told.
  bool tell(const Sides& sides, const Position& position, const std::stop_token& stop,
            const std::function<void(const Change&)>& take);

 private:
  Position reached_;
  std::unique_ptr<Log> log_;
};

}  // namespace logwake
