#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "connectors/kafka/admin.h"
#include "connectors/kafka/sink/producer.h"
#include "connectors/kafka/sink/sink.h"
#include "connectors/kafka/sink/store.h"
#include "connectors/kafka/sink/topic_owners.h"

namespace logwake::kafka {

// The fix for a topic that is not this pipeline's to write.
inline constexpr auto delete_or_avoid_topic =
    "delete the topic, or give its table another name with as:; a new pipeline can also take "
    "sink.topic_prefix";

// What a sink and its transactions share.
struct SinkContext {
  SinkContext(const SinkOptions& given, std::string name)
      : options{given}, pipeline{std::move(name)}, admin{given.client} {}

  SinkOptions options;
  std::string pipeline;
  Admin admin;
  Store store{admin, pipeline};
  TopicOwners owners{admin, pipeline};

  // There is one transactional producer, so transactions take turns.
  std::mutex producer_mutex;
  std::unique_ptr<Producer> producer;  // Null until the pipeline is recovered.
  std::map<std::string, TopicState> topics;
  bool has_uncommitted = false;               // A transaction has begun, so no other may until it commits.
  std::map<std::string, Offsets> new_starts;  // Of mirrors that lost records, for the next commit to store.

  std::mutex absent_mutex;
  std::set<std::string> absent_topics;  // As last inspected, and not claimed since.

  std::string topic_of(const TableName& table) const;

  std::optional<TopicInfo> describe_topic(const TableName& table);

  // Those of the tables' topics that exist. Nothing if the brokers refuse to tell of one.
  std::optional<TopicInfos> describe_topics(std::span<const TableName> tables);

  std::optional<Error> unfit_settings(const std::optional<TopicInfo>& info) const;

  // Why a table that has no topic of this pipeline's yet cannot have its own. `info` describes that topic.
  std::optional<Error> why_unusable(const TableName& table, const std::optional<TopicInfo>& info, bool adopt);

  // Throws if another pipeline has the topic.
  void claim(const TopicInfo& topic);

  // The description header of the topic's first record. Nothing if it has no record.
  std::optional<std::string> first_description(const TopicInfo& topic);
};

std::unique_ptr<Transaction> begin_transaction(SinkContext& context);

Error topic_clash(const std::string& first, const std::string& second, const std::string& topic);

}  // namespace logwake::kafka
