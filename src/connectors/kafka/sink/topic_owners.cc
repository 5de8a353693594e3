#include "connectors/kafka/sink/topic_owners.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace logwake::kafka {
namespace {

// A record's key is a topic, a space and a pipeline. Its value is a JSON object.
constexpr auto owners_topic = "_logwake._owners";

}  // namespace

std::optional<TopicOwners::Owner> TopicOwners::owner_of(const TopicInfo& topic) {
  const std::scoped_lock lock{mutex_};
  catch_up();
  return first_claim(topic);
}

TopicOwners::Owner TopicOwners::claim(const TopicInfo& topic, const std::string& store_id) {
  const std::scoped_lock lock{mutex_};
  append_claims({{topic.name, topic}}, store_id);
  const auto owner = first_claim(topic);
  if (!owner) throw Error{Remedy::retry, fmt::format("the topic {} has lost a record", owners_topic)};
  return *owner;
}

void TopicOwners::claim_all(const TopicInfos& topics, const std::string& store_id) {
  const std::scoped_lock lock{mutex_};
  append_claims(topics, store_id);
}

std::set<std::string> TopicOwners::own_among(const TopicInfos& topics, const std::string& store_id) {
  const std::scoped_lock lock{mutex_};
  catch_up();
  std::set<std::string> own;
  for (const auto& [name, topic] : topics) {
    const auto owner = first_claim(topic);
    if (owner && owner->pipeline == pipeline_ && owner->store_id == store_id) own.insert(name);
  }
  return own;
}

bool TopicOwners::is_own(const TopicInfo& topic) {
  return first_claim(topic).transform([](const Owner& owner) { return owner.pipeline; }) == pipeline_;
}

void TopicOwners::append_claims(const TopicInfos& topics, const std::string& store_id) {
  const auto all = topics | std::views::values;
  if (!std::ranges::all_of(all, std::bind_front(&TopicOwners::is_own, this))) catch_up();
  std::vector<const TopicInfo*> claimed;
  for (const auto& topic : all) {
    const auto owner = first_claim(topic);
    if (owner && (owner->pipeline != pipeline_ || owner->store_id == store_id)) continue;
    append(topic.name, nlohmann::json{{"topic_id", topic.id}, {"journal", store_id}}.dump());
    claimed.push_back(&topic);
  }
  if (claimed.empty()) return;
  producer_->flush();
  catch_up();
  for (const auto* topic : claimed) {
    if (!is_own(*topic)) append(topic->name, std::nullopt);
  }
  producer_->flush();
}

bool TopicOwners::release() {
  const std::scoped_lock lock{mutex_};
  catch_up();
  bool had_any = false;
  for (auto& [topic, claims] : claims_) {
    if (std::erase_if(claims, [&](const Owner& owner) { return owner.pipeline == pipeline_; }) == 0) continue;
    append(topic, std::nullopt);
    had_any = true;
  }
  if (had_any) producer_->flush();
  return had_any;
}

void TopicOwners::catch_up() {
  if (!consumer_) {
    const auto info = admin_.describe(owners_topic);
    if (!info) return;
    consumer_ = std::make_unique<Consumer>(admin_.consumers(), *info, FetchMode{});
    consumer_->start(0, RD_KAFKA_OFFSET_BEGINNING);
  }
  for (const auto end = admin_.offset(owners_topic, OffsetKind::latest); position_ < end;) {
    const auto record = consumer_->next(response_timeout);
    if (!record) throw consumer_->timeout_error();
    position_ = record->offset() + (record->is_end() ? 0 : 1);
    if (!record->is_end()) take(*record);
  }
}

void TopicOwners::take(const Record& record) {
  const std::pair<std::string, std::string> key =
      absl::StrSplit(record.message.key.value_or(""), absl::MaxSplits(' ', 1));
  auto& claims = claims_[key.first];
  const auto value = nlohmann::json::parse(record.message.value, nullptr, false);
  std::erase_if(claims, [&](const Owner& owner) { return owner.pipeline == key.second; });
  if (value.is_object())
    claims.push_back({key.second, value.value("topic_id", ""), value.value("journal", "")});
}

// Claims are written outside any transaction, as an open one would hold up every other pipeline.
void TopicOwners::append(const std::string& topic, const std::optional<std::string>& value) {
  if (!producer_) {
    admin_.create(owners_topic, 1, {{"cleanup.policy", "compact"}});
    producer_ = std::make_unique<Producer>(admin_.options());
  }
  producer_->put(owners_topic, topic + " " + pipeline_, value);
}

std::optional<TopicOwners::Owner> TopicOwners::first_claim(const TopicInfo& topic) {
  const auto& claims = claims_[topic.name];
  const auto first = std::ranges::find(claims, topic.id, &Owner::topic_id);
  return first == claims.end() ? std::nullopt : std::optional{*first};
}

}  // namespace logwake::kafka
