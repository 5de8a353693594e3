#include "connectors/kafka/admin.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <thread>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/liveness.h"
#include "formats/number.h"

namespace logwake::kafka {
namespace {

// One name can stand for several addresses, which are tried in turn.
constexpr int max_outages = 3;

// librdkafka gives a list as its start, and its length through the last argument.
template <typename Owner, typename Item>
std::span<Item> items(Item* (*get)(const Owner*, std::size_t*), const Owner* owner) {
  std::size_t count = 0;
  Item* first = get(owner, &count);
  return {first, count};
}

std::string the_topics(const auto& names) {
  return names.size() == 1 ? "the topic " + *names.begin() : fmt::format("{} topics", names.size());
}

void take_settings(const rd_kafka_ConfigResource_t* settings, TopicInfo& info) {
  Properties values;
  for (const auto* entry : items(rd_kafka_ConfigResource_configs, settings)) {
    if (const char* value = rd_kafka_ConfigEntry_value(entry))
      values[rd_kafka_ConfigEntry_name(entry)] = value;
  }
  const auto time = [&](const char* name) {
    return std::chrono::milliseconds{number::parse<std::int64_t>(values[name]).value_or(0)};
  };
  info.compacts = values["cleanup.policy"].contains("compact");
  info.expires = values["cleanup.policy"].contains("delete");
  info.tombstone_life = time("delete.retention.ms");
  if (values["retention.bytes"] == "-1") info.record_life = std::max(time("retention.ms"), 0ms);
}

}  // namespace

bool reaches(const Offsets& later, const Offsets& earlier) {
  for (std::size_t partition = 0; partition < earlier.size(); ++partition) {
    if ((partition < later.size() ? later[partition] : 0) < earlier[partition]) return false;
  }
  return true;
}

// While an admin request waits for a broker that it knows, librdkafka reconnects thousands of times a second.
// So after an outage, a request that backs off goes first.
void Admin::require_broker() {
  rd_kafka_poll(client_.get(), 0);
  const int outages = client_.outages();
  if (outages == ended_outages_) return;
  const bool has_answered = client_.warm_up(nullptr);
  rd_kafka_poll(client_.get(), 0);
  if (!has_answered && client_.outages() > outages) fail_to_connect();
  ended_outages_ = client_.outages();
}

void Admin::fail_to_connect() {
  client_.renew_password();
  throw client_.failure("connect", RD_KAFKA_RESP_ERR__TRANSPORT);
}

Admin::Request Admin::send(std::string action,
                           const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& submit) {
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_ANY)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), milliseconds(response_timeout), nullptr, 0);
  require_broker();
  Request request{
      .action = std::move(action), .answers{rd_kafka_queue_new(client_.get())}, .outages = client_.outages()};
  submit(options.get(), request.answers.get());
  return request;
}

Admin::Response Admin::receive(const Request& request) {
  consumers_.close_stale();
  while (client_.outages() < request.outages + max_outages) {
    Response answer{rd_kafka_queue_poll(request.answers.get(), 50)};
    rd_kafka_poll(client_.get(), 0);
    if (!answer) continue;
    if (const auto code = rd_kafka_event_error(answer.get())) {
      client_.renew_password();
      throw client_.failure(request.action, code, rd_kafka_event_error_string(answer.get()));
    }
    liveness::note_progress();
    return answer;
  }
  fail_to_connect();
}

Admin::Request Admin::ask_about_topics(const std::string& action, const std::set<std::string>& topics,
                                       bool with_rights) {
  std::vector<const char*> names{std::from_range, topics | std::views::transform(&std::string::c_str)};
  const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> asked{
      rd_kafka_TopicCollection_of_topic_names(names.data(), names.size())};
  return send(action, [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* answers) {
    client_.check(action, KafkaError{rd_kafka_AdminOptions_set_include_authorized_operations(
                              options, with_rights ? 1 : 0)});
    rd_kafka_DescribeTopics(client_.get(), asked.get(), options, answers);
  });
}

// Any topic will do, as each answer names the cluster. librdkafka's DescribeCluster crashes when a broker
// that is starting lists no brokers.
void Admin::ping() { receive(ask_about_topics("describe the cluster", {options().prefix + ".logwake"})); }

Topics Admin::topics() {
  ping();  // This request tells sooner and better why no broker answers.
  const rd_kafka_metadata_t* found = nullptr;
  client_.check("list the topics",
                rd_kafka_metadata(client_.get(), 1, nullptr, &found, milliseconds(response_timeout)));
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{found};
  Topics topics;
  for (const auto& topic : std::span{metadata->topics, static_cast<std::size_t>(metadata->topic_cnt)}) {
    if (topic.partition_cnt > 0) topics[topic.topic] = topic.partition_cnt;
  }
  return topics;
}

std::optional<TopicInfo> Admin::describe(const std::string& topic) {
  const auto found = describe_all({topic});
  return found.empty() ? std::nullopt : std::optional{found.begin()->second};
}

TopicInfos Admin::describe_all(const std::set<std::string>& topics) {
  if (topics.empty()) return {};
  const auto descriptions = ask_about_topics("describe " + the_topics(topics), topics);
  const auto settings = ask_for_settings(topics);
  auto found = receive_descriptions(descriptions);
  if (!found.empty()) receive_settings(settings, found);
  return found;
}

TopicInfos Admin::receive_descriptions(const Request& request) {
  const auto answer = receive(request);
  TopicInfos found;
  for (const auto* description : items(rd_kafka_DescribeTopics_result_topics, answer.get())) {
    const auto* error = rd_kafka_TopicDescription_error(description);
    if (rd_kafka_error_code(error) == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
    const std::string topic = rd_kafka_TopicDescription_name(description);
    client_.check("describe the topic " + topic, error);
    found[topic] = {
        .name = topic,
        .id = rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(description)),
        .partitions = static_cast<int>(items(rd_kafka_TopicDescription_partitions, description).size())};
  }
  return found;
}

std::optional<std::string> Admin::first_unwritable(const std::set<std::string>& topics) {
  if (topics.empty()) return std::nullopt;
  const auto answer = receive(ask_about_topics("read the rights to " + the_topics(topics), topics, true));
  for (const auto* description : items(rd_kafka_DescribeTopics_result_topics, answer.get())) {
    const auto code = rd_kafka_error_code(rd_kafka_TopicDescription_error(description));
    const auto rights = items(rd_kafka_TopicDescription_authorized_operations, description);
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
        (!rights.empty() && !std::ranges::contains(rights, RD_KAFKA_ACL_OPERATION_WRITE)))
      return rd_kafka_TopicDescription_name(description);
  }
  return std::nullopt;
}

Admin::Request Admin::ask_for_settings(const std::set<std::string>& topics) {
  std::vector<Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy>> resources;
  std::vector<rd_kafka_ConfigResource_t*> asked;
  for (const auto& topic : topics)
    asked.push_back(
        resources.emplace_back(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str())).get());
  return send("read the settings of " + the_topics(topics),
              std::bind_front(rd_kafka_DescribeConfigs, client_.get(), asked.data(), asked.size()));
}

void Admin::receive_settings(const Request& request, TopicInfos& topics) {
  const auto answer = receive(request);
  for (const auto* settings : items(rd_kafka_DescribeConfigs_result_resources, answer.get())) {
    const auto found = topics.find(rd_kafka_ConfigResource_name(settings));
    if (found == topics.end()) continue;
    client_.check("read the settings of the topic " + found->first, rd_kafka_ConfigResource_error(settings));
    take_settings(settings, found->second);
  }
}

std::string Admin::instance(const std::string& prefix) {
  KafkaText id{rd_kafka_clusterid(client_.get(), 0)};
  if (!id) {
    ping();
    id.reset(rd_kafka_clusterid(client_.get(), 0));
  }
  return fmt::format("{} {}", id ? id.get() : "", prefix.substr(0, prefix.find('.')));
}

TopicInfo Admin::create(const std::string& topic, std::optional<int> partitions, const Properties& settings) {
  if (auto info = describe(topic)) return std::move(*info);
  return create_all({topic}, partitions, settings).at(topic);
}

TopicInfos Admin::create_all(const std::set<std::string>& topics, std::optional<int> partitions,
                             const Properties& settings) {
  const auto action = "create " + the_topics(topics);
  std::vector<Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy>> wanted;
  std::vector<rd_kafka_NewTopic_t*> asked;
  for (const auto& topic : topics) {
    asked.push_back(
        wanted.emplace_back(rd_kafka_NewTopic_new(topic.c_str(), partitions.value_or(-1), -1, nullptr, 0))
            .get());
    for (const auto& [name, value] : settings)
      rd_kafka_NewTopic_set_config(asked.back(), name.c_str(), value.c_str());
  }
  const auto answer = receive(
      send(action, std::bind_front(rd_kafka_CreateTopics, client_.get(), asked.data(), asked.size())));
  for (const auto* result : items(rd_kafka_CreateTopics_result_topics, answer.get())) {
    const auto code = rd_kafka_topic_result_error(result);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) continue;
    throw client_.failure(std::string{"create the topic "} + rd_kafka_topic_result_name(result), code,
                          rd_kafka_topic_result_error_string(result));
  }

  // The brokers hear of them a moment after the controller.
  for (const auto deadline = Clock::now() + response_timeout; Clock::now() < deadline;
       std::this_thread::sleep_for(10ms)) {
    try {
      auto found = describe_all(topics);
      if (found.size() == topics.size() && !offsets(found, OffsetKind::latest).empty()) return found;
    } catch (const Error& error) {
      if (error.remedy() != Remedy::retry) throw;
    }
  }
  throw client_.failure(action, RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE);
}

std::map<std::string, Offsets> Admin::offsets(const TopicInfos& topics, OffsetKind kind) {
  Topics partitions;
  for (const auto& [name, info] : topics) partitions[name] = info.partitions;
  return offsets(partitions, kind);
}

std::map<std::string, Offsets> Admin::offsets(const Topics& topics, OffsetKind kind) {
  if (topics.empty()) return {};
  return receive_offsets(ask_for_offsets(topics, kind), topics);
}

Bounds Admin::bounds(const TopicInfo& topic) {
  const Topics one{{topic.name, topic.partitions}};
  const auto earliest = ask_for_offsets(one, OffsetKind::earliest);
  const auto committed = ask_for_offsets(one, OffsetKind::committed);
  const auto latest = ask_for_offsets(one, OffsetKind::latest);
  const auto now = receive_descriptions(ask_about_topics("describe the topic " + topic.name, {topic.name}));
  if (!now.contains(topic.name) || now.at(topic.name).id != topic.id) throw topic_has_changed(topic.name);
  return {.earliest = receive_offsets(earliest, one)[topic.name],
          .committed = receive_offsets(committed, one)[topic.name],
          .latest = receive_offsets(latest, one)[topic.name]};
}

Offsets Admin::offsets_at(const TopicInfo& topic, std::int64_t unix_milliseconds) {
  const Topics one{{topic.name, topic.partitions}};
  return receive_offsets(ask_for_offsets(one, std::max(unix_milliseconds, 0L), false), one)[topic.name];
}

Admin::Request Admin::ask_for_offsets(const Topics& topics, OffsetKind kind) {
  return ask_for_offsets(
      topics, kind == OffsetKind::earliest ? RD_KAFKA_OFFSET_SPEC_EARLIEST : RD_KAFKA_OFFSET_SPEC_LATEST,
      kind == OffsetKind::committed);
}

Admin::Request Admin::ask_for_offsets(const Topics& topics, std::int64_t which, bool only_committed) {
  const PartitionList asked{rd_kafka_topic_partition_list_new(0)};
  for (const auto& [topic, partitions] : topics) {
    for (int partition = 0; partition < partitions; ++partition)
      rd_kafka_topic_partition_list_add(asked.get(), topic.c_str(), partition)->offset = which;
  }
  return send("list offsets", [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* answers) {
    const auto isolation =
        only_committed ? RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED : RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED;
    client_.check("list offsets", KafkaError{rd_kafka_AdminOptions_set_isolation_level(options, isolation)});
    rd_kafka_ListOffsets(client_.get(), asked.get(), options, answers);
  });
}

std::map<std::string, Offsets> Admin::receive_offsets(const Request& request, const Topics& topics) {
  std::map<std::string, Offsets> found;
  for (const auto& [topic, partitions] : topics) found[topic].resize(static_cast<std::size_t>(partitions));
  const auto answer = receive(request);
  for (const auto* info : items(rd_kafka_ListOffsets_result_infos, answer.get())) {
    const auto* partition = rd_kafka_ListOffsetsResultInfo_topic_partition(info);
    client_.check(std::string{"list the offsets of "} + partition->topic, partition->err);
    found.at(partition->topic).at(static_cast<std::size_t>(partition->partition)) = partition->offset;
  }
  return found;
}

std::optional<std::map<std::string, std::set<std::string>>> Admin::assignments(const std::string& group) {
  const auto action = "describe the group " + group;
  const char* name = group.c_str();
  const auto answer =
      receive(send(action, std::bind_front(rd_kafka_DescribeConsumerGroups, client_.get(), &name, 1)));
  const auto* description = items(rd_kafka_DescribeConsumerGroups_result_groups, answer.get()).front();
  const auto* error = rd_kafka_ConsumerGroupDescription_error(description);
  if (rd_kafka_error_code(error) == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) return std::nullopt;
  client_.check(action, error);
  if (rd_kafka_ConsumerGroupDescription_state(description) != RD_KAFKA_CONSUMER_GROUP_STATE_STABLE)
    return std::nullopt;
  std::map<std::string, std::set<std::string>> members;
  for (std::size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(description); ++i) {
    const auto* member = rd_kafka_ConsumerGroupDescription_member(description, i);
    auto& topics = members[rd_kafka_MemberDescription_consumer_id(member)];
    const auto* given = rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member));
    if (given == nullptr) continue;
    for (const auto& partition : std::span{given->elems, static_cast<std::size_t>(given->cnt)})
      topics.insert(partition.topic);
  }
  return members;
}

}  // namespace logwake::kafka
