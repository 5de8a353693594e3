#include "connectors/kafka/sink/context.h"

#include <fmt/format.h>

#include "connectors/kafka/topic_reader.h"
#include "connectors/kit/ownership_errors.h"
#include "formats/debezium/java_text.h"
#include "formats/messages/table_header.h"

namespace logwake::kafka {
namespace {

constexpr std::size_t longest_topic_name = 249;

std::optional<Error> unfit_for_mirror(const TopicInfo& topic) {
  if (topic.compacts && !topic.expires) return std::nullopt;
  return Error{Remedy::intervene,
               fmt::format("the topic {} deletes old records, which a mirror has to keep", topic.name),
               "set its cleanup.policy to compact, or give its table another name with as:"};
}

Error taken_topic(const std::string& topic, const std::string& owner) {
  return owned_elsewhere("the topic " + topic, owner, delete_or_avoid_topic);
}

}  // namespace

std::string SinkContext::topic_of(const TableName& table) const {
  return debezium::topic_name(options.client.prefix, table);
}

std::optional<TopicInfos> SinkContext::describe_topics(std::span<const TableName> tables) {
  std::set<std::string> names;
  for (const auto& table : tables) {
    if (auto topic = topic_of(table); topic.size() <= longest_topic_name) names.insert(std::move(topic));
  }
  try {
    return admin.describe_all(names);
  } catch (const Error& error) {
    if (error.remedy() == Remedy::retry) throw;
    return std::nullopt;
  }
}

std::optional<TopicInfo> SinkContext::describe_topic(const TableName& table) {
  const auto topic = topic_of(table);
  return topic.size() <= longest_topic_name ? admin.describe(topic) : std::nullopt;
}

std::optional<Error> SinkContext::unfit_settings(const std::optional<TopicInfo>& info) const {
  return options.mirrors ? info.and_then(unfit_for_mirror) : std::nullopt;
}

std::optional<Error> SinkContext::why_unusable(const TableName& table, const std::optional<TopicInfo>& info,
                                               bool adopt) {
  const auto topic = topic_of(table);
  if (topic.size() > longest_topic_name) {
    return Error{Remedy::intervene,
                 fmt::format("the topic of {} would have a name of more than {} characters", table.text(),
                             longest_topic_name),
                 "give the table a shorter one with as:"};
  }
  if (!info) return std::nullopt;
  if (const auto owner = owners.owner_of(*info); owner && owner->pipeline != pipeline)
    return taken_topic(topic, owner->pipeline);
  if (auto problem = unfit_for_mirror(*info); problem && options.mirrors) return problem;
  const auto description = first_description(*info);
  if (!options.mirrors && description && !description->empty() && !TableHeader::parse(*description).changelog)
    return Error{Remedy::intervene, fmt::format("the topic {} holds a mirror", topic),
                 "delete it, or give its table another name with as:; a new pipeline can also take --mode "
                 "mirror or sink.topic_prefix"};
  if (!options.mirrors || adopt || !description) return std::nullopt;
  return not_adopted("the topic " + topic, "records", table.text(), delete_or_avoid_topic);
}

void SinkContext::claim(const TopicInfo& topic) {
  const auto owner = owners.claim(topic, store.identity());
  if (owner.pipeline != pipeline) throw taken_topic(topic.name, owner.pipeline);
}

std::optional<std::string> SinkContext::first_description(const TopicInfo& topic) {
  return TopicReader::of_all(admin, topic).take().transform([](const Record& first) {
    return std::string{first.message.description};
  });
}

Error topic_clash(const std::string& first, const std::string& second, const std::string& topic) {
  return {Remedy::intervene,
          fmt::format("{} and {} would both be written to the topic {}", first, second, topic),
          "give one of them another name with as:, or leave it out of tables:"};
}

}  // namespace logwake::kafka
