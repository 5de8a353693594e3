#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace logwake {

// What Debezium's format tells of a position.
struct LogPlace {
  std::string file;
  std::int64_t number = 0;  // An LSN, an offset in `file`, or a count within one second.
  std::string gtids;
};

// How a stream spells its changes. All but the first is for Debezium's format.
struct Format {
  bool debezium = false;
  bool schemas = true;
  std::string server;  // With which every topic's name starts.
  std::string database;
  std::string version;
  std::function<LogPlace(std::string_view position)> place_of = [](auto /*position*/) { return LogPlace{}; };
};

}  // namespace logwake
