#include "connectors/kafka/consumer_pool.h"

#include <algorithm>
#include <tuple>

namespace logwake::kafka {
namespace {

// An idle connection may have gone silent, and each such would cost its reader a time-out.
constexpr auto longest_idle_time = 2s;

// A client keeps every topic that it has read, and the password that it was made with.
constexpr auto longest_life = 1min;

// A fetch is small, since it grows many times over when it is decompressed. A larger record still comes
// whole.
Properties for_reading(FetchMode mode) {
  return {{"isolation.level", mode.isolation == Isolation::committed ? "read_committed" : "read_uncommitted"},
          {"auto.offset.reset", "error"},
          {"enable.auto.commit", "false"},
          {"enable.auto.offset.store", "false"},
          {"enable.partition.eof", "true"},
          {"check.crcs", "true"},
          {"message.max.bytes", "262144"},
          {"fetch.max.bytes", "262144"},
          {"receive.message.max.bytes", "2000000000"},
          {"queued.max.messages.kbytes", "8192"},
          {"queued.min.messages", "5000"},
          {"fetch.queue.backoff.ms", "2"},
          {"fetch.wait.max.ms", mode.awaits_records ? "50" : "5"},
          {"fetch.error.backoff.ms", "100"},
          silence_limit};
}

}  // namespace

ConsumerPool::Member::Member(const Options& options, FetchMode fetch_mode)
    : mode{fetch_mode}, client{RD_KAFKA_CONSUMER, options, for_reading(mode)} {}

// librdkafka keeps a partition's leader epoch by the topic's name, and would never take a new topic's lower
// one.
bool ConsumerPool::Member::can_read(const TopicInfo& topic) const {
  const auto known = topics.find(topic.name);
  return known == topics.end() ||
         (known->second.id == topic.id && known->second.partitions == topic.partitions);
}

ConsumerPool::ConsumerPool(Options options) : options_{std::move(options)} {
  options_.properties.erase("group.id");
  // This limit is meant for the producer, and would bound a fetch here.
  options_.properties.erase("message.max.bytes");
}

std::unique_ptr<ConsumerPool::Member> ConsumerPool::take(FetchMode mode, const TopicInfo& topic) {
  close_stale();
  const auto fits = [&](const auto& member) { return member->mode == mode && member->can_read(topic); };
  std::unique_lock lock{mutex_};
  const auto best = std::ranges::max_element(idle_, {}, [&](const auto& member) {
    return std::tuple{fits(member), member->topics.contains(topic.name), member->returned};
  });
  if (best == idle_.end() || !fits(*best)) {
    lock.unlock();
    return std::make_unique<Member>(options_, mode);
  }
  auto member = std::move(*best);
  idle_.erase(best);
  return member;
}

void ConsumerPool::put_back(std::unique_ptr<Member> member) {
  member->returned = Clock::now();
  const std::scoped_lock lock{mutex_};
  idle_.push_back(std::move(member));
}

void ConsumerPool::close_stale() {
  std::vector<std::unique_ptr<Member>> stale;  // They are closed without the lock.
  const std::scoped_lock lock{mutex_};
  const auto now = Clock::now();
  for (auto& member : idle_) {
    if (now > member->returned + longest_idle_time || now > member->opened + longest_life)
      stale.push_back(std::move(member));
  }
  std::erase(idle_, nullptr);
}

}  // namespace logwake::kafka
