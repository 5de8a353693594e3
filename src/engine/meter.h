#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "core/table.h"

namespace logwake {

struct CopyReading {
  std::int64_t rows = 0;
  std::int64_t estimated_rows = 0;
};

struct Reading {
  std::map<TableName, CopyReading> copies;  // The tables being copied now.
  std::int64_t changes = 0;                 // Committed from the log by this process.
  std::int64_t misfits = 0;                 // Values that this process put in a `__raw` column.
  std::chrono::milliseconds lag{0};         // Of the last commit behind its last change.
  bool running = false;
};

// What a pipeline is doing, for another thread to show.
class Meter {
 public:
  template <typename Update>
  void update(Update change) {
    const std::scoped_lock lock{mutex_};
    change(reading_);
  }

  Reading read() const {
    const std::scoped_lock lock{mutex_};
    return reading_;
  }

 private:
  mutable std::mutex mutex_;
  Reading reading_;
};

}  // namespace logwake
