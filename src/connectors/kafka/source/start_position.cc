#include "connectors/kafka/source/start_position.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include <absl/strings/match.h>
#include <fmt/format.h>

#include "base/clock.h"
#include "connectors/kafka/topic_reader.h"
#include "formats/calendar.h"
#include "model/topic_set.h"

namespace logwake::kafka {
namespace {

Error late_start(const TopicInfo& topic, std::string_view wanted) {
  return {
      Remedy::intervene,
      fmt::format("the topic {} no longer reaches back to {}, so rows would be missing", topic.name, wanted),
      "have the capture send the table again ('logwake resync'), and read what is left with "
      "source.copy: false and start_at: earliest"};
}

Offsets offsets_named(Admin& admin, const TopicInfo& topic, const std::string& start) {
  // Compaction does not move a partition's start. So the topic's policy, which may have changed, has no say.
  auto earliest = admin.offsets(topic, OffsetKind::earliest);
  if (start == TopicSet::beginning && std::ranges::max(earliest) > 0)
    throw late_start(topic, "its first record");
  if (start == TopicSet::beginning || absl::EqualsIgnoreCase(start, "earliest")) return earliest;
  const auto time = calendar::parse_instant(start);
  if (!time) {
    throw Error{Remedy::reconfigure, fmt::format("'{}' is no place in a topic", start),
                "give start_at a time with its zone, such as 2026-01-05T10:00:00Z, or 'earliest'"};
  }
  const bool may_be_gone = unix_milliseconds() - *time > topic.record_life.count();
  Offsets offsets = admin.offsets(topic, OffsetKind::committed);
  for (const auto& [offset, found, first] :
       std::views::zip(offsets, admin.offsets_at(topic, *time), earliest)) {
    if (found >= 0) offset = found;
    if (may_be_gone && first > 0 && offset == first) throw late_start(topic, start);
  }
  return offsets;
}

// The timestamps of the records that have been read from one partition.
struct TimesRead {
  std::int64_t first = std::numeric_limits<std::int64_t>::max();
  std::int64_t last = 0;
};

// A truncate that a partition lacks is no younger than that partition's first record, which bounds the
// search.
bool has_read_enough(const Offsets& start, const Offsets& position, const Offsets& ends,
                     const std::vector<TimesRead>& times) {
  constexpr std::int64_t clock_margin_ms = 60'000;
  std::int64_t bound = 0;
  for (const auto& [offset, read] : std::views::zip(start, times)) {
    if (offset > 0) bound = std::max(bound, read.first);
  }
  return std::ranges::all_of(std::views::iota(0UZ, start.size()), [&](std::size_t partition) {
    return position[partition] >= ends[partition] || times[partition].last - clock_margin_ms > bound;
  });
}

// A start can lie after a truncate in one partition and before it in another. Read there, that truncate would
// remove the first partition's newer rows. So the start moves past it, which skips only rows that it removed.
Offsets after_partial_truncates(const Topic& topic, const Offsets& start) {
  const Offsets ends = topic.offsets(OffsetKind::committed);
  std::vector<TimesRead> times(start.size());
  TopicReader reader{topic.admin, topic.info, start};
  const auto lacks_truncate = [&](std::size_t partition) {
    return start[partition] > 0 && !reader.truncated().contains(partition);
  };
  Offsets after = start;
  for (auto heard = Clock::now(); !has_read_enough(start, reader.position(), ends, times);) {
    const auto record = reader.next(std::chrono::milliseconds{20});
    if (!record && Clock::now() > heard + response_timeout) throw reader.timeout_error();
    if (!record) continue;
    heard = Clock::now();
    if (record->message.role != Message::Role::truncate) {
      auto& read = times[record->partition()];
      read = {.first = std::min(read.first, record->time()), .last = record->time()};
      continue;
    }
    if (std::ranges::none_of(std::views::iota(0UZ, start.size()), lacks_truncate)) break;
    for (const auto partition : reader.truncated()) after[partition] = reader.position()[partition];
  }
  return after;
}

}  // namespace

TopicPosition position_named(const Topic& topic, const std::string& start) {
  Offsets offsets = offsets_named(topic.admin, topic.info, start);
  const bool has_barriers = topic.message_schema && topic.message_schema->connector.empty() &&
                            topic.message_schema->description.changelog;
  if (has_barriers && offsets.size() > 1 && std::ranges::max(offsets) > 0)
    offsets = after_partial_truncates(topic, offsets);
  return TopicPosition::now(topic.info, std::move(offsets));
}

}  // namespace logwake::kafka
