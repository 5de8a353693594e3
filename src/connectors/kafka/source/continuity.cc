#include "connectors/kafka/source/continuity.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/clock.h"
#include "connectors/kafka/topic_reader.h"
#include "model/fixes.h"

namespace logwake::kafka {
namespace {

bool outlasts_tombstones(const TopicInfo& topic, WallTime since) {
  const auto age = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now() - since);
  return age - (2 * recheck_interval) > topic.tombstone_life;
}

}  // namespace

Error gap_in(const Topic& topic, std::string_view cause) {
  return {Remedy::intervene, fmt::format("the topic {} has a gap: {}", topic.info.name, cause),
          run_drop_table(topic.table.name) +
              "; then read the topic anew, after a resync of the capture if it has expired"};
}

void require_no_gap(const Topic& topic, const TopicInfo& info, const Bounds& bounds,
                    const TopicPosition& position) {
  if (!reaches(position.offsets, bounds.earliest))
    throw gap_in(topic, "records aged out before they were read");
  if (!reaches(bounds.latest, position.offsets)) throw gap_in(topic, "it ends before the stored position");
  const bool is_stale = (info.compacts || position.compacts) &&
                        position.caught_up_at != std::chrono::sys_seconds{} &&
                        outlasts_tombstones(info, position.caught_up_at);
  if (is_stale && !reaches(position.offsets, bounds.latest))
    throw gap_in(
        topic,
        "it was last read to its end longer ago than its delete.retention.ms, so tombstones may be gone");
}

void require_same_records(const Topic& topic, const Bounds& bounds, const TopicPosition& position) {
  constexpr std::int64_t span = 8;  // The markers of transactions have offsets too.
  Offsets from = position.offsets;
  for (const auto& [offset, time, first] : std::views::zip(from, position.times, bounds.earliest)) {
    if (time > 0) offset = std::max(first, offset - span);
  }
  if (reaches(from, position.offsets)) return;
  std::vector<std::int64_t> times(from.size());
  for (TopicReader reader{topic.admin, topic.info, from, position.offsets};
       const auto record = reader.take();)
    times[record->partition()] = record->time();
  for (const auto& [found, known] : std::views::zip(times, position.times)) {
    if (found > known)
      throw gap_in(topic, "records that were read have been replaced, as after a restore of its brokers");
  }
}

void require_not_orphaned(const TopicInfo& topic, const Record& record) {
  const Message& message = record.message;
  if (!topic.compacts || !message.description.empty() || !message.key ||
      partition_for(message, static_cast<std::size_t>(topic.partitions)) == record.partition() ||
      !outlasts_tombstones(topic, record.wall_time()))
    return;
  throw Error{Remedy::intervene,
              "its key has moved to another partition, where a later delete may have been compacted away",
              "have Debezium take a new snapshot of the table"};
}

}  // namespace logwake::kafka
