#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <string>

#include "core/selection.h"
#include "core/sink.h"
#include "core/source.h"

namespace logwake {

struct Polling {
  std::chrono::milliseconds interval{1000};
  std::chrono::milliseconds reconcile_every = std::chrono::minutes{10};
};

struct Settings {
  std::string name;
  Selection selection;
  int workers = 4;
  bool once = false;
  bool changelog = false;
  bool snapshot = false;  // The source is read without its log: once, unless it is polled.
  std::optional<Polling> polling;
  std::string stages;       // The user's own. They reshape what the source sends, so none of it is fetched.
  std::string publication;  // The user's own, in place of one that the source makes.
  bool copy = true;         // When false, only changes are carried.
  std::optional<std::string> start_at;
  std::vector<Pattern> adopt;
  bool is_lane = false;  // It is one of a pipeline's many, and its source has nothing to copy.

  // Bounds how long a change waits for its commit, and so how long the copy holds the log.
  std::chrono::milliseconds commit_interval{1000};

  // With nothing to write, progress is still committed this often. That keeps the position within the
  // log, and is how an idle process learns that it has been replaced.
  std::chrono::milliseconds idle_interval{2000};

  // How often to look for requests from other commands.
  std::chrono::milliseconds request_interval{500};

  // Where a resync's comparison runs. Deferred, it holds up the log, but a run is repeatable.
  std::launch comparisons = std::launch::async;

  std::chrono::milliseconds first_back_off{100};
  std::chrono::milliseconds longest_back_off{10'000};

  bool adopts(const TableName& source, const TableName& destination) const {
    return std::ranges::any_of(
        adopt, [&](const auto& pattern) { return pattern.matches(source) || pattern.matches(destination); });
  }
};

// Each attempt starts from new connectors, so that nothing survives a fault but what was committed.
struct Connectors {
  std::function<std::unique_ptr<Source>()> source;
  std::function<std::unique_ptr<Sink>()> sink;
};

}  // namespace logwake
