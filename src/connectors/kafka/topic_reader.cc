#include "connectors/kafka/topic_reader.h"

#include <algorithm>
#include <ranges>

#include "formats/number.h"

namespace logwake::kafka {
namespace {

std::int64_t barrier_number(const Record& truncate) {
  return number::parse<std::int64_t>(truncate.message.header(barrier_header)).value_or(0);
}

}  // namespace

TopicReader::TopicReader(Admin& admin, TopicInfo topic, Offsets from, Offsets until, Isolation isolation)
    : admin_{admin},
      topic_{std::move(topic)},
      position_{std::move(from)},
      until_{std::move(until)},
      consumer_{admin, topic_, {.isolation = isolation, .awaits_records = until_.empty()}} {
  for (std::size_t partition = 0; partition < position_.size(); ++partition) {
    if (has_finished(partition)) continue;
    consumer_.start(partition, position_[partition]);
    ++unfinished_;
  }
}

std::optional<Record> TopicReader::next(std::chrono::milliseconds wait) {
  while (unfinished_ > 0) {
    if (auto truncate = take_waiting()) return truncate;
    auto record = consumer_.next(wait);
    if (!record) break;
    const auto partition = record->partition();
    if (waiting_.contains(partition) || has_finished(partition) || record->offset() < position_[partition])
      continue;
    move_to(partition, record->offset());
    if (record->is_end() && until_.empty()) wait = {};  // The caller may be waiting for this position.
    if (record->is_end() || has_finished(partition)) continue;
    if (record->message.role != Message::Role::truncate) {
      move_to(partition, record->offset() + 1);
      return record;
    }
    consumer_.stop(partition);
    waiting_.emplace(partition, std::move(*record));
    horizon_ = admin_.offsets(topic_, OffsetKind::latest);
  }
  return std::nullopt;
}

std::optional<Record> TopicReader::take() {
  auto record = next(response_timeout);
  if (!record && unfinished_ > 0) throw consumer_.timeout_error();
  return record;
}

void TopicReader::move_to(std::size_t partition, std::int64_t offset) {
  position_[partition] = offset;
  if (!has_finished(partition)) return;
  consumer_.stop(partition);
  --unfinished_;
}

std::optional<Record> TopicReader::take_waiting() {
  const auto is_ready = [&](std::size_t partition) {
    return waiting_.contains(partition) || has_finished(partition) ||
           position_[partition] >= horizon_[partition];
  };
  if (waiting_.empty() || !std::ranges::all_of(std::views::iota(0UZ, position_.size()), is_ready))
    return std::nullopt;
  const auto first = std::ranges::min(waiting_ | std::views::values | std::views::transform(barrier_number));
  std::optional<Record> taken;
  truncated_.clear();
  for (auto& [partition, truncate] : waiting_) {
    if (barrier_number(truncate) != first) continue;
    move_to(partition, truncate.offset() + 1);
    if (!has_finished(partition)) consumer_.start(partition, position_[partition]);
    truncated_.insert(partition);
    taken = std::move(truncate);
  }
  for (const auto partition : truncated_) waiting_.erase(partition);
  return taken;
}

}  // namespace logwake::kafka
