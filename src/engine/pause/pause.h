#pragma once

#include <cstdint>
#include <optional>

#include "base/clock.h"
#include "base/error.h"
#include "model/source.h"

namespace logwake {

// Why a table is paused. It stays so until it is in sync again, and meanwhile keeps its phase.
struct Pause {
  enum class Stage : std::uint8_t {
    idle,       // Until its next try. The pipeline's log passes it by.
    requested,  // Likewise, but `resync` has asked for that try now.
    retrying,   // It is back among the others, and has a copy or a resync to finish.
  };

  Error cause;
  WallTime since;
  Stage stage = Stage::idle;
  std::optional<Position> position;  // Its own, from which it is to be replayed.
};

// The error that last ended a process.
struct Stop {
  Error cause;
  WallTime time;
  bool is_over = false;  // The pipeline has caught up since.
};

}  // namespace logwake
