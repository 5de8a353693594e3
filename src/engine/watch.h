#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>

#include "core/sink.h"
#include "core/source.h"
#include "engine/settings.h"
#include "engine/state.h"

namespace logwake {

// Looks at a pipeline from outside, without fencing it.
class Watch {
 public:
  Watch(Source& source, Sink& sink, const Settings& settings, std::stop_token stop);

  const State& state() const { return state_; }

  // Whether it is following a log. One that has just gone away is taken to be reconnecting.
  bool is_live() const { return live_; }

  // Null if the pipeline does not have it.
  const Table* find(const SourceTable& table) const;

  void refresh();

  // If it is live, waits until it has passed the source's head, has noticed what became of this table, and
  // has no copy of it to finish.
  void await_level(const SourceTable& table);

 private:
  bool has_noticed(const SourceTable& table) const;
  Source& source_;
  Sink& sink_;
  const Settings& settings_;
  std::stop_token stop_;
  State state_;
  Entries entries_;
  std::optional<std::chrono::steady_clock::time_point> last_seen_;
  bool live_ = false;
};

}  // namespace logwake
