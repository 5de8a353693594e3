#pragma once

#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "base/run_jobs.h"
#include "model/sink.h"

namespace logwake {

// The problems that `check` returns or throws for each target, each marked as that table's. So one table's
// problem hides no other's, and need not keep the rest from starting.
inline std::vector<Error> check_each(
    std::span<const TargetTable> targets,
    const std::function<std::vector<std::optional<Error>>(const TargetTable&)>& check, int workers = 1) {
  std::vector<std::vector<Error>> problems(targets.size());
  run_jobs(targets.size(), workers, {}, [&](std::size_t index, const auto& /*stop*/) {
    const TargetTable& target = targets[index];
    try {
      for (const auto& problem : check(target)) {
        if (problem) problems[index].push_back(problem->about(target.table));
      }
    } catch (const Error& error) {
      if (error.remedy() == Remedy::retry) throw;
      problems[index].push_back(error.about(target.table));
    }
  });
  return {std::from_range, problems | std::views::join};
}

}  // namespace logwake
