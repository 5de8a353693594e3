#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "connectors/kafka/client.h"
#include "connectors/kafka/consumer_pool.h"
#include "connectors/kafka/topic_info.h"

namespace logwake::kafka {

// For each partition of a topic, the offset of the next record.
using Offsets = std::vector<std::int64_t>;

// Whether no partition is behind. One that is left out is at 0.
bool reaches(const Offsets& later, const Offsets& earlier);

// Topics by name, each with how many partitions it has.
using Topics = std::map<std::string, int>;

using TopicInfos = std::map<std::string, TopicInfo>;

// `committed` is as far as a reader of committed records can get now.
enum class OffsetKind : std::uint8_t { earliest, committed, latest };

struct Bounds {
  Offsets earliest;
  Offsets committed;
  Offsets latest;
};

inline Error topic_has_changed(const std::string& topic) {
  return {Remedy::retry, "the topic " + topic + " has changed"};
}

// What a cluster tells of itself. Any thread may ask.
class Admin {
 public:
  explicit Admin(const Options& options)
      : client_{RD_KAFKA_PRODUCER, options, {silence_limit}}, consumers_{options} {}

  const Options& options() const { return client_.options(); }
  ConsumerPool& consumers() { return consumers_; }

  // The same for any two prefixes on one cluster of which one could take in the topics of the other.
  // A topic's name counts as its prefix.
  std::string instance(const std::string& prefix);

  Topics topics();
  std::optional<TopicInfo> describe(const std::string& topic);
  TopicInfos describe_all(const std::set<std::string>& topics);  // Those that exist.

  // A topic that the ACLs do not let this principal write, if there is one.
  std::optional<std::string> first_unwritable(const std::set<std::string>& topics);

  // Creates the topic unless it exists. With no `partitions`, the brokers choose.
  TopicInfo create(const std::string& topic, std::optional<int> partitions, const Properties& settings);
  TopicInfos create_all(const std::set<std::string>& topics, std::optional<int> partitions,
                        const Properties& settings);

  std::map<std::string, Offsets> offsets(const Topics& topics, OffsetKind kind);
  std::map<std::string, Offsets> offsets(const TopicInfos& topics, OffsetKind kind);
  Offsets offsets(const TopicInfo& topic, OffsetKind kind) {
    return offsets(Topics{{topic.name, topic.partitions}}, kind)[topic.name];
  }
  // In one round trip. Throws if the topic has been deleted since it was described.
  Bounds bounds(const TopicInfo& topic);
  // For a topic of one partition.
  std::int64_t offset(const std::string& topic, OffsetKind kind) {
    return offsets(Topics{{topic, 1}}, kind)[topic].front();
  }

  // The offsets of the first records at or after a time. Negative where there is none.
  Offsets offsets_at(const TopicInfo& topic, std::int64_t unix_milliseconds);

  // By member, the topics of which the group has given it a partition. Empty during a rebalance.
  std::optional<std::map<std::string, std::set<std::string>>> assignments(const std::string& group);

 private:
  using Response = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;

  // Several can be sent before the first is answered.
  struct Request {
    std::string action;
    Queue answers;
    int outages = 0;
  };

  void require_broker();
  [[noreturn]] void fail_to_connect();
  Request send(std::string action,
               const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& submit);
  Response receive(const Request& request);
  Request ask_about_topics(const std::string& action, const std::set<std::string>& topics,
                           bool with_rights = false);
  TopicInfos receive_descriptions(const Request& request);
  Request ask_for_settings(const std::set<std::string>& topics);
  void receive_settings(const Request& request, TopicInfos& topics);
  Request ask_for_offsets(const Topics& topics, std::int64_t which, bool only_committed);
  Request ask_for_offsets(const Topics& topics, OffsetKind kind);
  std::map<std::string, Offsets> receive_offsets(const Request& request, const Topics& topics);
  void ping();

  Client client_;
  ConsumerPool consumers_;
  std::atomic<int> ended_outages_ = 0;
};

}  // namespace logwake::kafka
