#include "engine/lanes/lane.h"

#include "engine/check.h"
#include "engine/ledger.h"
#include "engine/roster.h"

namespace logwake {

Lane::Lane(const LaneConnectors& whole, Settings of_whole, const TableName& table)
    : settings{std::move(of_whole)} {
  settings.name += ":" + table.text();
  settings.is_lane = true;
  if (std::exchange(settings.copy, false)) settings.start_at = Lanes::beginning;
  std::erase_if(settings.selection.patterns, [&](const Pattern& pattern) { return !pattern.matches(table); });
  connectors = {.source = [lanes = whole.lanes, table] { return lanes->open(table); },
                .sink = std::bind_front(whole.sink, settings.name, table)};
}

bool Lane::can_start() const {
  const auto source = connectors.source();
  if (!source->discover().empty()) return true;
  if (const auto state = ledger::load(connectors.sink()->progress())) {
    require_same_source(*source, *state, settings.name);
    source->follow(state->position, settings.selection, Detail::rows);
  } else if (settings.start_at) {
    source->locate(*settings.start_at);
  }
  return false;
}

std::map<TableName, std::string> selected_lanes(Lanes& lanes, const Selection& selection) {
  return selected_lanes(lanes.list(), selection);
}

std::map<TableName, std::string> selected_lanes(std::map<TableName, std::string> listed,
                                                const Selection& selection) {
  std::erase_if(listed, [&](const auto& lane) { return !selection.includes(lane.first); });
  std::map<TableName, TableName> sources;
  for (const auto& table : listed | std::views::keys) {
    const auto [holder, is_first] = sources.try_emplace(selection.destination(table), table);
    if (!is_first) throw name_clash(holder->second, table, holder->first);
  }
  return listed;
}

}  // namespace logwake
