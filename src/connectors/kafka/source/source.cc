#include "connectors/kafka/source/source.h"

#include <mutex>
#include <ranges>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "base/clock.h"
#include "base/random_id.h"
#include "connectors/kafka/source/consumer_group.h"
#include "connectors/kafka/source/fetch.h"
#include "connectors/kafka/source/log_reader.h"
#include "connectors/kafka/source/start_position.h"
#include "formats/debezium/java_text.h"
#include "model/source_extensions.h"

namespace logwake::kafka {
namespace {

// One topic, as a source with a log and nothing to copy.
class KafkaSource final : public Source, public Seekable, public InstanceIdentity {
 public:
  explicit KafkaSource(Topic topic) : topic_{std::move(topic)} {}

  std::string instance() override { return topic_.admin.instance(topic_.info.name); }
  std::string identity() override {
    return fmt::format("the topic {} with the id {}", topic_.info.name, topic_.info.id);
  }
  std::vector<Discovered> discover() override {
    const auto found = describe(topic_.table);
    return found ? std::vector{*found} : std::vector<Discovered>{};
  }

  std::optional<Discovered> describe(const SourceTable& /*table*/) override {
    if (!topic_.message_schema) return std::nullopt;
    Discovered found{.table = topic_.table};
    if (const auto& logged = topic_.message_schema->logged_schema) found.schema = logged->schema;
    found.table.key_paths = topic_.message_schema->description.shard_key;
    return found;
  }

  Position head() override {
    return TopicPosition::now(topic_.info, topic_.offsets(OffsetKind::committed)).text();
  }

  bool includes(std::string_view later, std::string_view earlier) const override {
    return TopicPosition::includes(later, earlier);
  }

  void fetch(const ReadRequest& table, std::span<const std::string_view> keys, std::string_view /*at*/,
             const std::function<void(const Batch&)>& take) override {
    fetch_rows(topic_, table, keys, take);
  }

  Position locate(const std::string& start) override { return position_named(topic_, start).text(); }

  std::unique_ptr<LogReader> follow(const Position& from, const Selection& /*selection*/,
                                    ChangeDetail /*detail*/) override {
    return follow_topic(*this, topic_, from);
  }

  // A compacted topic loses only its tombstones.
  Retention retention(const Position& /*position*/, std::chrono::milliseconds lag) override {
    const auto life = topic_.info.expires ? topic_.info.record_life : topic_.info.tombstone_life;
    return Retention::by_age(life, lag);
  }

 private:
  Topic topic_;
};

std::optional<TableName> table_in(std::string_view topic, const std::string& prefix) {
  if (!absl::ConsumePrefix(&topic, prefix + ".")) return std::nullopt;
  const std::pair<std::string, std::string> parts = absl::StrSplit(topic, absl::MaxSplits('.', 1));
  if (parts.first.empty() || parts.second.empty()) return std::nullopt;
  return TableName{.space = parts.first, .name = parts.second};
}

// Empty while the cluster has no such topic.
std::string choose_prefix(const Topics& topics, const std::string& pipeline) {
  std::set<std::string> prefixes;
  for (const auto& topic : topics | std::views::keys) {
    const auto prefix = topic.substr(0, topic.find('.'));
    if (!prefix.starts_with('_') && table_in(topic, prefix)) prefixes.insert(prefix);
  }
  if (prefixes.contains(debezium::legal_topic_name(pipeline))) return debezium::legal_topic_name(pipeline);
  if (prefixes.size() <= 1) return absl::StrJoin(prefixes, "");
  throw Error{Remedy::reconfigure,
              fmt::format("the cluster has topics of several captures: {}", absl::StrJoin(prefixes, ", ")),
              fmt::format("name one in the URL, as in kafka://HOST:PORT/{}", *prefixes.begin())};
}

class KafkaTopicSet final : public TopicSet {
 public:
  KafkaTopicSet(const Options& options, std::string pipeline)
      : admin_{options}, pipeline_{std::move(pipeline)}, prefix_{options.prefix} {}

  std::map<TableName, std::string> list() override {
    auto topics = admin_.topics();
    {
      const std::scoped_lock lock{mutex_};
      if (prefix_.empty()) prefix_ = choose_prefix(topics, pipeline_);
      ++listings_;
    }
    const auto own = prefix();
    std::erase_if(topics, [&](const auto& topic) { return own.empty() || !table_in(topic.first, own); });
    std::map<TableName, std::string> ends_by_table;
    std::map<std::string, Offsets> ends;
    try {
      ends = admin_.offsets(topics, OffsetKind::committed);
    } catch (const Error& error) {
      // One partition with no leader must not hold up the other topics, so each counts as having grown.
      if (error.remedy() != Remedy::retry) throw;
    }
    for (const auto& topic : topics | std::views::keys)
      ends_by_table[table_in(topic, own).value_or(TableName{})] =
          ends.empty() ? random_id() : absl::StrJoin(ends[topic], ",");
    return ends_by_table;
  }

  std::unique_ptr<Source> open(const TableName& table) override {
    Topic topic = describe(table);
    const auto known_as = topic.info.name + " " + topic.info.id;
    std::unique_lock lock{mutex_};
    topic.message_schema = message_schemas_[known_as];
    if (!topic.message_schema) {
      lock.unlock();
      topic.message_schema = latest_message_schema(topic);
      lock.lock();
      message_schemas_[known_as] = topic.message_schema;
    }
    return std::make_unique<KafkaSource>(std::move(topic));
  }

  FieldNames fields_of(const TableName& table) override { return sample_fields(describe(table)); }

  std::unique_ptr<Membership> join(const std::string& group) override {
    return join_group(admin_, group, std::bind_front(&KafkaTopicSet::topic_of, this));
  }

 private:
  struct Description {
    TopicInfo info;
    Clock::time_point expires;
    std::int64_t listings = 0;
  };

  // A topic is opened several times as it starts. Its description is kept for a moment, but not past a
  // listing, which may show a new partition.
  Topic describe(const TableName& table) {
    std::unique_lock lock{mutex_};
    Description known = described_[table];
    const auto listings = listings_;
    lock.unlock();
    if (const auto now = Clock::now(); now >= known.expires || known.listings != listings) {
      const auto info = admin_.describe(topic_of(table));
      if (!info) throw Error{Remedy::retry, fmt::format("the topic {} is gone", topic_of(table))};
      known = {.info = *info, .expires = now + 500ms, .listings = listings};
      lock.lock();
      described_[table] = known;
    }
    return {.admin = admin_, .info = known.info, .table = {.name = table, .id = known.info.name}};
  }

  std::string prefix() {
    const std::scoped_lock lock{mutex_};
    return prefix_;
  }

  std::string topic_of(const TableName& table) { return prefix() + "." + table.text(); }

  Admin admin_;
  std::string pipeline_;
  std::mutex mutex_;
  std::string prefix_;
  std::int64_t listings_ = 0;
  std::map<TableName, Description> described_;
  std::map<std::string, std::shared_ptr<const MessageSchema>> message_schemas_;
};

}  // namespace

std::unique_ptr<TopicSet> open_topics(const Options& options, const std::string& pipeline) {
  return std::make_unique<KafkaTopicSet>(options, pipeline);
}

}  // namespace logwake::kafka
