#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace logwake {

// Sleeps, but no longer than until a stop is requested.
inline void pause(std::chrono::milliseconds time, const std::stop_token& stop) {
  if (time.count() == 0) return;
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, time, [] { return false; });
}

}  // namespace logwake
