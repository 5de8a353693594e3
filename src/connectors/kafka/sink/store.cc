#include "connectors/kafka/sink/store.h"

#include <algorithm>

#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "base/stored_json.h"
#include "formats/debezium/java_text.h"
#include "formats/stable_hash.h"
#include "model/heartbeat.h"

namespace logwake::stored {

template <>
constexpr std::tuple members<kafka::TopicState>{
    Required{"table", &kafka::TopicState::table},
    Required{"id", &kafka::TopicState::id},
    Required{"compacts", &kafka::TopicState::compacts},
    Required{"starts", &kafka::TopicState::starts},
    Required{"ends", &kafka::TopicState::ends},
    Required{"records", &kafka::TopicState::records},
    Required{"last_barrier", &kafka::TopicState::last_barrier},
    Optional{"space", &kafka::TopicState::space},
};

}  // namespace logwake::stored

namespace logwake::kafka {
namespace {

using nlohmann::json;

constexpr int store_version = 1;
constexpr std::size_t longest_plain_name = 200;

std::string store_topic(const std::string& pipeline) {
  const auto legal = debezium::legal_topic_name(pipeline).substr(0, longest_plain_name);
  return legal == pipeline ? "_logwake." + legal
                           : fmt::format("_logwake.{}-{:016x}", legal, stable_hash(pipeline));
}

std::string heartbeat_record(const std::string& process, bool is_running) {
  return process + (is_running ? " runs" : " has ended");
}

bool is_request(std::string_view key) {
  return absl::ConsumePrefix(&key, Store::entry_prefix) && key.starts_with(request_prefix);
}

std::int64_t count_keys(const Entries& records) {
  return std::ranges::count_if(records, [](const auto& record) { return !is_request(record.first); });
}

template <typename Read>
auto unless_damaged(const std::string& text, Read read) {
  try {
    return read(json::parse(text));
  } catch (const json::exception& fault) {
    throw Error{Remedy::intervene,
                fmt::format("the stored progress in Kafka cannot be read: {}", fault.what()),
                "run 'logwake drop' to start over"};
  }
}

}  // namespace

std::string TopicState::text() const { return json(*this).dump(); }

std::optional<TopicState> Store::View::topic_state(const std::string& topic) const {
  const auto text = value(topic_prefix + topic);
  if (text.empty()) return std::nullopt;
  return unless_damaged(text, [](const json& stored) { return stored.get<TopicState>(); });
}

Store::Store(Admin& admin, const std::string& pipeline) : admin_{admin}, topic_{store_topic(pipeline)} {}

// Only closed segments are compacted, and each start reads the whole topic.
void Store::create() {
  const auto info = admin_.create(topic_, 1,
                                  {{"cleanup.policy", "compact"},
                                   {"segment.bytes", "16777216"},
                                   {"segment.ms", "3600000"},
                                   {"max.message.bytes", "8388608"}});
  identity_ = fmt::format("{} {}", info.id, admin_.offsets(info, OffsetKind::earliest).front());
  if (info.compacts && !info.expires) return;
  throw Error{Remedy::intervene,
              fmt::format("the topic {} would lose the progress that it is to hold", topic_),
              "set its cleanup.policy to compact"};
}

Store::View Store::read() {
  const std::scoped_lock lock{mutex_};
  catch_up();
  return view_;
}

StoredProgress Store::progress() {
  const View view = read();
  const auto version_in = [](const json& record) { return record.at("format").get<int>(); };
  const int version =
      view.records.contains(sink_key) ? unless_damaged(view.value(sink_key), version_in) : store_version;
  if (version != store_version) {
    throw Error{Remedy::intervene,
                fmt::format("the stored progress in Kafka has format {}, and this Logwake reads format {}",
                            version, store_version),
                "use the version of Logwake that wrote it, or a later one"};
  }
  StoredProgress stored{.owner = view.value(owner_key)};
  stored.running =
      !stored.owner.empty() && std::chrono::system_clock::now() - view.owner_seen < heartbeat_timeout;
  stored.heartbeat = std::to_string(view.owner_seen.time_since_epoch().count());
  for (const auto& [record, text] : view.records) {
    std::string_view key = record;
    if (absl::ConsumePrefix(&key, entry_prefix) && !key.starts_with(request_prefix))
      stored.entries.emplace(key, text);
  }
  require_complete(view);
  return stored;
}

std::optional<TopicState> Store::topic_state(const std::string& topic) {
  const std::scoped_lock lock{mutex_};
  catch_up();
  return view_.topic_state(topic);
}

Entries Store::next_request() {
  const std::scoped_lock lock{mutex_};
  catch_up();
  const auto prefix = fmt::format("{}{}", entry_prefix, request_prefix);
  const auto first = view_.records.lower_bound(prefix);
  if (first == view_.records.end() || !first->first.starts_with(prefix)) return {};
  return {{std::string{absl::StripPrefix(first->first, entry_prefix)}, first->second}};
}

void Store::commit(Producer& producer, EntryChanges records) {
  if (!records.contains(sink_key)) add_sink_record(records);
  for (const auto& [key, value] : records) producer.put(topic_, key, value);
  producer.commit();
  const std::scoped_lock lock{mutex_};
  logwake::apply(records, view_.records);
}

void Store::catch_up() {
  if (!consumer_) {
    const auto info = admin_.describe(topic_);
    if (!info) return;
    consumer_ = std::make_unique<Consumer>(admin_.consumers(), *info, FetchMode{});
    consumer_->start(0, RD_KAFKA_OFFSET_BEGINNING);
  }
  // The owner takes what has come, and does not wait.
  const auto until =
      is_owner_ ? std::numeric_limits<std::int64_t>::max() : admin_.offset(topic_, OffsetKind::committed);
  while (position_ < until) {
    if (!ahead_) ahead_ = consumer_->next(is_owner_ ? 0s : response_timeout);
    if (!ahead_ && is_owner_) return;
    if (!ahead_) throw consumer_->timeout_error();
    position_ = ahead_->offset();
    if (position_ >= until) return;
    if (!ahead_->is_end()) take(*ahead_);
    ahead_.reset();
  }
}

void Store::take(const Record& record) {
  ++position_;
  const std::string key{record.message.key.value_or("")};
  const auto value = record.message.value;
  if (key == heartbeat_key) {
    const auto owner = view_.value(owner_key);
    if (value == heartbeat_record(owner, true)) view_.owner_seen = record.wall_time();
    if (value == heartbeat_record(owner, false)) view_.owner_seen = {};
  } else if (!is_owner_ || is_request(key)) {
    record.message.role == Message::Role::tombstone ? void(view_.records.erase(key))
                                                    : void(view_.records[key] = value);
    if (key == owner_key) view_.owner_seen = record.wall_time();
  }
}

void Store::add_sink_record(EntryChanges& records) {
  const std::scoped_lock lock{mutex_};
  std::int64_t added = view_.records.contains(sink_key) ? 0 : 1;
  for (const auto& [key, value] : records) {
    if (!is_request(key)) added += (value ? 1 : 0) - static_cast<int>(view_.records.count(key));
  }
  if (added == 0 && !records.contains(owner_key)) return;
  const auto& prefix = admin_.options().prefix;
  records[sink_key] =
      json{{"format", store_version}, {"prefix", prefix}, {"keys", count_keys(view_.records) + added}}.dump();
}

void Store::require_complete(const View& view) {
  const auto found = count_keys(view.records);
  const auto wanted_by = [&](const json& record) { return record.value("keys", found); };
  const auto wanted = view.records.contains(sink_key) ? unless_damaged(view.value(sink_key), wanted_by) : 0;
  if (found == wanted || admin_.offset(topic_, OffsetKind::earliest) == 0) return;
  throw lost_progress(topic_);
}

Error lost_progress(const std::string& store) {
  return Error{
      Remedy::intervene,
      fmt::format("the stored progress in the topic {} has been deleted, in whole or in part", store),
      "keep that topic's cleanup.policy at compact, and run 'logwake drop' to start over"}
      .about_all_tables();
}

void Store::require_prefix() {
  const std::scoped_lock lock{mutex_};
  catch_up();
  const auto any_topic = view_.records.lower_bound(topic_prefix);
  if (any_topic == view_.records.end()) return;
  const auto stored =
      unless_damaged(view_.value(sink_key), [](const json& record) { return record.value("prefix", ""); });
  const auto& prefix = admin_.options().prefix;
  if (stored == prefix) return;
  throw Error{Remedy::intervene,
              fmt::format("the pipeline's topics start with '{}', and not with '{}'", stored, prefix),
              fmt::format("set sink.topic_prefix: {}, and take any prefix out of the sink's URL, which "
                          "overrides it; or write the new topics as another pipeline, with --name",
                          stored)};
}

std::jthread start_store_heartbeat(const Options& options, const std::string& topic,
                                   const std::string& process) {
  return start_heartbeat([=, producer = std::shared_ptr<Producer>{}](bool is_running) mutable {
    // A producer that fails is not used again.
    auto own = producer ? std::exchange(producer, nullptr) : std::make_shared<Producer>(options);
    own->put(topic, Store::heartbeat_key, heartbeat_record(process, is_running));
    own->flush(is_running ? 2s : 500ms);
    producer = std::move(own);
  });
}

}  // namespace logwake::kafka
