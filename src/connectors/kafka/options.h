#pragma once

#include <map>
#include <string>

namespace logwake::kafka {

using Properties = std::map<std::string, std::string>;

struct Options {
  std::string side;  // "source" or "sink", for messages.
  std::string brokers;
  Properties properties;  // Of librdkafka.
  std::string prefix;     // Of each table's topic.
};

// Throws unless the user may give this property this value.
void require_settable(const std::string& name, const std::string& value);

}  // namespace logwake::kafka
