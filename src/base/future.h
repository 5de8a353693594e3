#pragma once

#include <future>

#include "base/clock.h"

namespace logwake {

// Whether the future's work has yet to end, after a wait of up to `wait`. False if it has no work.
template <typename Result>
bool is_pending(const std::future<Result>& future, Clock::duration wait = {}) {
  return future.valid() && future.wait_for(wait) == std::future_status::timeout;
}

}  // namespace logwake
