#pragma once

#include <chrono>
#include <string>

namespace logwake::kafka {

struct TopicInfo {
  std::string name;
  std::string id;  // Changes if the topic is deleted and made again.
  int partitions = 0;
  bool compacts = false;
  bool expires = false;
  std::chrono::milliseconds tombstone_life{};
  std::chrono::milliseconds record_life{};  // A lower bound. Zero if retention is also by size.
};

}  // namespace logwake::kafka
