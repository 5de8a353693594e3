#pragma once

#include <map>

#include "engine/lanes/lane.h"
#include "engine/probe.h"

namespace logwake {

// A `Probe` for each lane. They take turns, so that only one is connected at a time.
class LaneProbes {
 public:
  LaneProbes(LaneConnectors connectors, Settings settings)
      : connectors_{std::move(connectors)}, settings_{std::move(settings)} {}

  // Of the lanes that this process has listed.
  Status look(const Reading& reading);

 private:
  struct Watched {
    Probe probe;
    Status status;
    Cadence::Clock::time_point seen;
  };

  LaneConnectors connectors_;
  Settings settings_;
  std::map<TableName, Watched> lanes_;
};

}  // namespace logwake
