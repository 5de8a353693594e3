#pragma once

#include <functional>
#include <mutex>

#include "base/clock.h"
#include "model/settings.h"

namespace logwake {

// Limits all scans together to so many rows a second. The log and its fetches are not slowed, since a slow
// reader makes the source keep more log.
class Throttle {
 public:
  explicit Throttle(int rows_a_second) : rows_a_second_{rows_a_second} {}

  int rows_a_second() const { return rows_a_second_; }

  // Sleeps until the rate allows the rows before these. Time that was not used is not saved up.
  void spend(std::size_t rows);

 private:
  int rows_a_second_;
  std::mutex mutex_;
  Clock::time_point paid_until_;
};

// `TableScanner::scan`, under the throttle of the settings.
void scan(Source& source, const Settings& settings, ReadRequest table, const Chunk& chunk,
          const Position& floor, const std::function<bool(const Piece&)>& take);

}  // namespace logwake
