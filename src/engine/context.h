#pragma once

#include <stop_token>

#include "core/sink.h"
#include "core/source.h"
#include "engine/meter.h"
#include "engine/settings.h"
#include "engine/state.h"

namespace logwake {

// What the parts of one attempt share. `state` runs ahead of the sink by the open transactions, so after
// any error the whole attempt is thrown away and the next one reads the state back.
struct Context {
  Source& source;
  Sink& sink;
  const Settings& settings;
  State& state;
  Meter& meter;
  std::stop_token stop;
  Subscription* subscription = nullptr;

  // The position that a read of this attached table has to include.
  const Position& floor(const Table& table) const {
    const auto& start = std::get<Attached>(table.phase).start.position;
    return source.includes(state.position, start) ? state.position : start;
  }
};

}  // namespace logwake
