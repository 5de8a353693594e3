#pragma once

#include <map>
#include <string>

namespace logwake::kafka {

struct Options {
  std::string side;  // "source" or "sink", for messages.
  std::string brokers;
  std::map<std::string, std::string> properties;  // Of librdkafka.
  std::string prefix;                             // Of each table's topic.
};

// Throws unless the user may give this property this value.
void require_settable(const std::string& name, const std::string& value);

}  // namespace logwake::kafka
