#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "app/monitor/view.h"

namespace logwake::monitor {

// Gathers what is shown, on threads of its own. So a request never waits for a database, nor makes work for
// one.
class Monitor {
 public:
  using Look = std::function<Status(const Reading&)>;

  Monitor(std::string pipeline, const Meter& meter, Look look);

  View view() const;
  std::vector<Sample> history() const;

 private:
  void keep_looking(const Look& look, const std::stop_token& stop);
  void keep_sampling(const std::stop_token& stop);

  std::string pipeline_;
  const Meter& meter_;
  mutable std::mutex mutex_;
  Status status_;
  std::deque<Sample> history_;
  std::jthread looker_;
  std::jthread sampler_;
};

}  // namespace logwake::monitor
