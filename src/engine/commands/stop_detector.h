#pragma once

#include "base/clock.h"
#include "model/progress.h"

namespace logwake {

// Tells a command whether the pipeline that it waits for has stopped. A pipeline connects again to drop or
// pause a table, and for that moment does not seem to run.
class StopDetector {
 public:
  bool has_stopped(const StoredProgress& stored) {
    constexpr auto time_to_reconnect = 5s;
    if (stored.running) expected_until_ = Clock::now() + time_to_reconnect;
    return !stored.running && Clock::now() >= expected_until_;
  }

 private:
  Clock::time_point expected_until_;
};

}  // namespace logwake
