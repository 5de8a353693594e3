#pragma once

#include <condition_variable>
#include <mutex>

namespace logwake {

// A lock that a few threads can hold at once. libstdc++'s own semaphore can miss a release, and sleep for
// ever.
class Semaphore {
 public:
  explicit Semaphore(int permits) : permits_{permits} {}

  void lock() {
    std::unique_lock lock{mutex_};
    released_.wait(lock, [&] { return permits_ > 0; });
    --permits_;
  }

  void unlock() {
    const std::scoped_lock lock{mutex_};
    ++permits_;
    released_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  int permits_;
};

}  // namespace logwake
