#pragma once

#include <memory>

#include "connectors/kafka/source/position.h"
#include "connectors/kafka/source/topic.h"
#include "core/source.h"

namespace logwake::kafka {

// A topic has no transactions of the source's, so every stretch ends at a position.
std::unique_ptr<Log> open_stream(const Topic& topic, TopicPosition from);

}  // namespace logwake::kafka
