#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <stop_token>
#include <vector>

namespace logwake {

// Runs jobs 0 to `jobs - 1` on up to `workers` threads, the caller's among them. The first error stops
// the others through their token, and is thrown once they have ended.
void run_jobs(std::size_t jobs, int workers, const std::stop_token& stop,
              const std::function<void(std::size_t, const std::stop_token&)>& job);

// A light job mostly waits for its requests, where any other takes much memory.
template <typename Job>
void run_light_first(std::vector<Job>& jobs, const auto& is_light, int light_workers, int other_workers,
                     const std::stop_token& stop, const auto& run) {
  const std::span others{std::ranges::stable_partition(jobs, is_light)};
  const auto light = std::span{jobs}.first(jobs.size() - others.size());
  run_jobs(light.size(), light_workers, stop,
           [&](std::size_t index, const auto& /*halt*/) { run(light[index]); });
  run_jobs(others.size(), other_workers, stop,
           [&](std::size_t index, const auto& /*halt*/) { run(others[index]); });
}

}  // namespace logwake
