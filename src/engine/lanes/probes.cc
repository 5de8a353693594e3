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
  const auto next = std::ranges::min_element(lanes_, {}, [](const auto& entry) { return entry.second.seen; });
  if (next != lanes_.end()) {
    auto& [table, lane] = *next;
    lane.status = lane.probe.look(reading.tables.at(table).lag);
    lane.probe.disconnect();
    lane.seen = Cadence::Clock::now();
  }
  Status whole;
  for (const auto& lane : lanes_ | std::views::values) add_lane(whole, lane.status);
  return whole;
}

}  // namespace logwake
