#pragma once

#include <map>

#include "engine/state.h"

namespace logwake {

// Counts the background copies of each table that were given up, or lost with their attempt. It outlives each
// attempt.
class UnfinishedCopies {
 public:
  // False after two in a row. The next copy should then hold the log, which lets nothing come between.
  bool admit(const Table& table) {
    constexpr int most_unfinished = 2;
    if (++counts_[table.number] <= most_unfinished) return true;
    note_end(table);
    return false;
  }

  void note_end(const Table& table) { counts_.erase(table.number); }

 private:
  std::map<int, int> counts_;  // By table number.
};

}  // namespace logwake
