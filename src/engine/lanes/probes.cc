#include "engine/lanes/probes.h"

#include <algorithm>
#include <ranges>

namespace logwake {

Status LaneProbes::look(const Reading& reading) {
  for (const auto& table : reading.tables | std::views::keys) {
    if (lanes_.contains(table)) continue;
    const Lane lane{connectors_, settings_, table};
    lanes_.try_emplace(table, Probe{lane.connectors, lane.settings});
  }
  const auto all = lanes_ | std::views::values;
  if (const auto next = std::ranges::min_element(all, {}, &Watched::seen); next != all.end()) {
    Watched& lane = *next;
    lane.status = lane.probe.look({});
    lane.probe.disconnect();
    lane.seen = Cadence::Clock::now();
  }
  Status whole;
  for (const auto& lane : all) add_lane(whole, lane.status);
  return whole;
}

}  // namespace logwake
