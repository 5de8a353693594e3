#pragma once

#include <string_view>

#include "connectors/kafka/consumer.h"
#include "connectors/kafka/source/position.h"
#include "connectors/kafka/source/topic.h"

// The ways in which a topic can fail to continue from a position.
namespace logwake::kafka {

Error gap_in(const Topic& topic, std::string_view cause);

// Throws unless the topic still has all that lies after the position. `info` may be newer than its own.
void require_no_gap(const Topic& topic, const TopicInfo& info, const Bounds& bounds,
                    const TopicPosition& position);

// Throws if the brokers lost records that were read, and have given their offsets to later ones.
void require_same_records(const Topic& topic, const Bounds& bounds, const TopicPosition& position);

// Compaction works within a partition. So a key's last record in a partition that it has left stays for good,
// and its tombstone in the new one does not. This throws at such a record, once that tombstone can be gone.
void require_not_orphaned(const TopicInfo& topic, const Record& record);

}  // namespace logwake::kafka
