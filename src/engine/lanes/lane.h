#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/lanes.h"
#include "engine/settings.h"

// Over a source of lanes, a pipeline is an ordinary one for each lane, with a name of its own in the sink.
namespace logwake {

struct LaneConnectors {
  std::shared_ptr<Lanes> lanes;
  std::function<std::unique_ptr<Sink>(const std::string& pipeline, const TableName& lane)> sink;
  std::string group;  // Of the processes that share the lanes. Empty if this one has them all.
};

struct Lane {
  Lane(const LaneConnectors& whole, Settings of_whole, const TableName& table);

  Settings settings;
  Connectors connectors;

  // False while its log has no change to tell what the table is. It throws if there was one, which is gone.
  bool can_start() const;
};

// As `Lanes::list`. It throws if two would have one name in the sink, which neither could see by itself.
std::map<TableName, std::string> selected_lanes(Lanes& lanes, const Selection& selection);
std::map<TableName, std::string> selected_lanes(std::map<TableName, std::string> listed,
                                                const Selection& selection);

}  // namespace logwake
