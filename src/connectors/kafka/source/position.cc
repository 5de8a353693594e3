#include "connectors/kafka/source/position.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "core/lanes.h"
#include "formats/number.h"
#include "formats/text.h"

namespace logwake::kafka {
namespace {

using Halves = std::pair<std::string_view, std::string_view>;

constexpr std::int64_t most_partitions = 1'000'000;

Error late_start(const TopicFacts& topic, std::string_view wanted) {
  return {
      Remedy::intervene,
      fmt::format("the topic {} no longer reaches back to {}, so rows would be missing", topic.name, wanted),
      "have the capture send the table again ('logwake resync'), and read what is left with source.copy: "
      "false "
      "and start_at: earliest"};
}

}  // namespace

TopicPosition TopicPosition::now(const TopicFacts& topic, Offsets offsets) {
  const auto time = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return {.offsets = std::move(offsets), .level_at = topic.compacts ? time : std::chrono::sys_seconds{}};
}

TopicPosition TopicPosition::parse(std::string_view text) {
  const auto number_in = [&](std::string_view digits, std::int64_t most) {
    if (const auto value = number::parse<std::int64_t>(digits); value && *value >= 0 && *value <= most)
      return *value;
    throw Error{Remedy::intervene,
                fmt::format("the stored progress holds '{}', which is no Kafka position", text),
                "restore the sink from a backup, or run 'logwake drop' and drop its tables to start over"};
  };
  const Halves halves = absl::StrSplit(text, '@');
  TopicPosition position;
  if (!halves.second.empty()) position.level_at += std::chrono::seconds{number_in(halves.second, 1L << 33)};
  for (const auto entry : absl::StrSplit(halves.first, ',', absl::SkipEmpty{})) {
    const Halves parts = absl::StrSplit(entry, ':');
    position.offsets.resize(static_cast<std::size_t>(number_in(parts.first, most_partitions)) + 1);
    position.offsets.back() = number_in(parts.second, std::numeric_limits<std::int64_t>::max());
  }
  return position;
}

std::string TopicPosition::text() const {
  std::string spelled;
  for (const auto& [partition, offset] : std::views::enumerate(offsets))
    absl::StrAppend(&spelled, partition > 0 ? "," : "", partition, ":", offset);
  if (level_at != std::chrono::sys_seconds{})
    absl::StrAppend(&spelled, "@", level_at.time_since_epoch().count());
  return spelled;
}

bool TopicPosition::includes(const TopicPosition& earlier) const {
  return reaches(offsets, earlier.offsets) && level_at + (2 * review_interval) >= earlier.level_at;
}

Error gap_in(const TopicFacts& topic, std::string_view cause) {
  return {
      Remedy::intervene, fmt::format("the topic {} has a gap: {}", topic.name, cause),
      "run 'logwake drop --table' for its table and drop that in the sink; then read the topic anew, after a "
      "resync of the capture if it has expired"};
}

void require_no_gap(Admin& admin, const TopicFacts& topic, const TopicPosition& position) {
  if (!reaches(position.offsets, admin.offsets(topic, Edge::earliest)))
    throw gap_in(topic, "records aged out before they were read");
  const auto latest = admin.offsets(topic, Edge::latest);
  if (!reaches(latest, position.offsets)) throw gap_in(topic, "it ends before the stored position");
  const bool is_stale = topic.compacts && position.level_at != std::chrono::sys_seconds{} &&
                        TopicPosition::now(topic, {}).level_at - position.level_at >
                            topic.tombstone_life + (2 * review_interval);
  if (is_stale && !reaches(position.offsets, latest))
    throw gap_in(
        topic,
        "it was last read to its end longer ago than its delete.retention.ms, so tombstones may be gone");
}

TopicPosition position_named(Admin& admin, const TopicFacts& topic, const std::string& start) {
  const auto earliest = admin.offsets(topic, Edge::earliest);
  const bool has_expired = topic.expires && std::ranges::max(earliest) > 0;
  if (start == Lanes::beginning && has_expired) throw late_start(topic, "its first record");
  if (start == Lanes::beginning || absl::EqualsIgnoreCase(start, "earliest"))
    return TopicPosition::now(topic, earliest);
  const auto time = text::parse_instant(start);
  if (!time) {
    throw Error{Remedy::reconfigure, fmt::format("'{}' is no place in a topic", start),
                "give start_at a time with its zone, such as 2026-01-05T10:00:00Z, or 'earliest'"};
  }
  const bool may_be_gone = has_expired && std::chrono::sys_time{std::chrono::milliseconds{*time}} <
                                              std::chrono::system_clock::now() - topic.record_life;
  Offsets offsets = admin.offsets(topic, Edge::committed);
  for (const auto& [offset, found, first] :
       std::views::zip(offsets, admin.offsets_at(topic, *time), earliest)) {
    if (found >= 0) offset = found;
    if (may_be_gone && first > 0 && offset == first) throw late_start(topic, start);
  }
  return TopicPosition::now(topic, offsets);
}

}  // namespace logwake::kafka
