#include "connectors/kafka/ordered_consumer.h"

#include <algorithm>
#include <limits>

#include "base/clock.h"

namespace logwake::kafka {
namespace {

constexpr std::size_t max_held_bytes = 16 << 20;
constexpr std::size_t least_share_bytes = 512 << 10;

bool is_own(const Record& record) { return !record.message.description.empty(); }

std::size_t size_of(const Record& record) {
  constexpr std::size_t overhead = 512;
  return overhead + record.message.key.value_or("").size() + record.message.value.size();
}

}  // namespace

OrderedConsumer::OrderedConsumer(Admin& admin, TopicInfo topic, FetchMode mode)
    : admin_{admin},
      topic_{std::move(topic)},
      consumer_{admin.consumers(), topic_, mode},
      partitions_(static_cast<std::size_t>(topic_.partitions)) {}

void OrderedConsumer::start(std::size_t partition, std::int64_t offset) {
  consumer_.start(partition, offset);
  partitions_[partition].is_started = true;
  partitions_[partition].next_offset = offset;
}

void OrderedConsumer::stop(std::size_t partition) {
  consumer_.stop(partition);
  partitions_[partition] = Partition{};
}

std::optional<Record> OrderedConsumer::next(std::chrono::milliseconds wait) {
  if (partitions_.size() == 1) return consumer_.next(wait);
  while (true) {
    const auto partition = oldest();
    if (partition && is_next(*partition)) return take_held(*partition);

    // One request for the ends serves all the records that have come, so it waits until many have.
    const bool needs_ends = partition && partitions_[*partition].held.front().arrival > ends_cover_;
    const bool is_due = needs_ends && arrived_bytes_ - ends_cover_ > least_share_bytes;
    if (auto record = is_due ? std::nullopt : consumer_.next(needs_ends ? 0ms : wait)) {
      hold(std::move(*record));
    } else if (needs_ends) {
      ends_ = admin_.offsets(topic_, OffsetKind::committed);
      ends_cover_ = arrived_bytes_;
    } else {
      return std::nullopt;
    }
  }
}

void OrderedConsumer::hold(Record record) {
  const auto number = record.partition();
  Partition& partition = partitions_[number];
  if (!partition.is_started || partition.is_paused || record.offset() < partition.next_offset) return;
  auto time = std::numeric_limits<std::int64_t>::min();
  partition.next_offset = record.offset();
  if (!record.is_end()) {
    ++partition.next_offset;
    partition.last_time = time = record.time();
    if (!is_own(record) && record.message.key && partition_for(record.message, partitions_.size()) != number)
      partition.last_moved = record.offset();
  }
  partition.bytes += size_of(record);
  arrived_bytes_ += size_of(record);
  partition.held.emplace_back(std::move(record), time, arrived_bytes_);
  if (partition.bytes <= std::max(max_held_bytes / partitions_.size(), least_share_bytes)) return;
  consumer_.stop(number);
  partition.is_paused = true;
}

// Within one millisecond, what lies before a moved key goes first: it was written before the topic grew.
std::optional<std::size_t> OrderedConsumer::oldest() const {
  const auto rank = [&](std::size_t number) {
    const Held& first = partitions_[number].held.front();
    return std::pair{first.time, first.record.offset() > partitions_[number].last_moved};
  };
  std::optional<std::size_t> found;
  for (std::size_t number = 0; number < partitions_.size(); ++number) {
    if (!partitions_[number].held.empty() && (!found || rank(number) < rank(*found))) found = number;
  }
  return found;
}

bool OrderedConsumer::is_next(std::size_t partition) const {
  const Held& first = partitions_[partition].held.front();
  if (first.record.is_end() || (follows_own_ && is_own(first.record))) return true;
  for (std::size_t number = 0; number < partitions_.size(); ++number) {
    const Partition& other = partitions_[number];
    const bool has_later = other.is_paused || (!other.held.empty() && other.last_time > first.time);
    const bool is_read_out = first.arrival <= ends_cover_ && other.next_offset >= ends_[number];
    if (number != partition && other.is_started && !has_later && !is_read_out) return false;
  }
  return true;
}

Record OrderedConsumer::take_held(std::size_t partition) {
  Partition& from = partitions_[partition];
  Record record = std::move(from.held.front().record);
  from.held.pop_front();
  from.bytes -= size_of(record);
  if (!record.is_end()) follows_own_ = is_own(record);
  if (from.held.empty() && std::exchange(from.is_paused, false)) consumer_.start(partition, from.next_offset);
  return record;
}

}  // namespace logwake::kafka
