#include "connectors/kafka/sink/sink.h"

#include <ranges>
#include <set>

#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "base/log.h"
#include "connectors/kafka/sink/context.h"
#include "connectors/kafka/sink/reader.h"
#include "connectors/kit/check_each.h"
#include "model/sink_extensions.h"

namespace logwake::kafka {
namespace {

class KafkaSink final : public Sink, public StoredTables, public BulkInspector, public InstanceIdentity {
 public:
  KafkaSink(SinkOptions options, std::string pipeline)
      : Sink{options.encoding}, options_{std::move(options)}, pipeline_{std::move(pipeline)} {}

  std::vector<Error> check(std::span<const TargetTable> targets) override {
    if (!targets.empty()) context().store.require_prefix();
    const auto view = context().store.read();
    const auto described = context().describe_topics(
        std::vector<TableName>{std::from_range, targets | std::views::transform(&TargetTable::table)});
    std::map<std::string, TableName> tables;
    return check_each(targets, [&](const TargetTable& target) -> std::vector<std::optional<Error>> {
      const auto& [table, adopt] = target;
      const auto topic = context().topic_of(table);
      const TableName& holder = tables.try_emplace(topic, table).first->second;
      // Reading each topic at each start would take long, and only a mirror's settings can go wrong later.
      const bool is_ours = view.topic_state(topic).has_value();
      std::optional<TopicInfo> info;
      if (!described) info = context().describe_topic(table);
      if (described && described->contains(topic)) info = described->at(topic);
      return {holder != table ? std::optional{topic_clash(holder.text(), table.text(), topic)} : std::nullopt,
              is_ours ? context().unfit_settings(info) : context().why_unusable(table, info, adopt)};
    });
  }

  StoredProgress progress() override { return context().store.progress(); }

  // The first check of the claim keeps a process that has been replaced from fencing its successor. The
  // second counts.
  StoredProgress recover(const PipelineClaim& claim) override {
    const auto require_claim = [&] {
      auto stored = progress();
      if (!claim.may_take_from(stored.owner)) throw taken_over(pipeline_);
      return stored;
    };
    require_claim();
    SinkContext& shared = context();
    shared.store.require_prefix();
    shared.store.create();
    shared.producer = std::make_unique<Producer>(options_.client, shared.store.topic());
    auto stored = require_claim();
    shared.store.become_owner();
    shared.producer->begin();
    shared.store.commit(*shared.producer, {{Store::owner_key, claim.process}});
    const auto view = shared.store.read();
    for (std::string_view key : view.records | std::views::keys) {
      if (!absl::ConsumePrefix(&key, Store::topic_prefix)) continue;
      shared.topics[std::string{key}] = view.topic_state(std::string{key}).value_or(TopicState{});
      uninspected_.emplace(key);
    }
    heartbeat_ = start_store_heartbeat(options_.client, shared.store.topic(), claim.process);
    return {.owner = claim.process, .running = true, .entries = std::move(stored.entries)};
  }

  std::unique_ptr<Transaction> begin() override { return begin_transaction(context()); }

  std::string instance() override { return context().admin.instance(options_.client.prefix); }

  SinkTableState inspect(const TableName& table) override {
    context().store.require_prefix();
    const auto topic = context().topic_of(table);
    const auto state = context().store.topic_state(topic);
    const auto info = context().admin.describe(topic);
    if (!state || !info || info->id != state->id) return SinkTableState::absent;
    const auto latest = context().admin.offsets(*info, OffsetKind::latest);
    if (!kafka::reaches(latest, state->ends)) {
      throw Error{Remedy::intervene, fmt::format("the topic {} has lost records that were committed", topic),
                  "delete it, and Logwake will copy its table afresh"};
    }
    if (context().producer && latest.size() > state->ends.size())
      log::warn(fmt::format("only the first {} partitions of {} are written, so that no key moves",
                            state->ends.size(), topic));
    const bool is_first = is_first_inspection(topic);
    if (is_first) claim_if_last_writer(*info, *state, latest);

    // Compaction does not move a partition's start, so records were deleted, whatever the policy is now.
    auto earliest = context().admin.offsets(*info, OffsetKind::earliest);
    earliest.resize(state->starts.size());
    if (kafka::reaches(state->starts, earliest)) return SinkTableState::filled;
    if (!options_.mirrors) return SinkTableState::trimmed;
    if (!is_first) return SinkTableState::filled;
    const std::scoped_lock lock{context().producer_mutex};
    context().new_starts[topic] = std::move(earliest);
    return SinkTableState::rolled_back;
  }

  // Leaves out each topic about which `inspect` has something to do or to say.
  std::map<TableName, SinkTableState> inspect_all(std::span<const TableName> tables) override {
    SinkContext& shared = context();
    shared.store.require_prefix();
    const auto view = shared.store.read();
    const auto described = shared.describe_topics(tables);
    if (!described) return {};
    const auto latest = shared.admin.offsets(*described, OffsetKind::latest);
    const auto earliest = shared.admin.offsets(*described, OffsetKind::earliest);
    const auto own = shared.owners.own_among(*described, shared.store.identity());
    std::map<TableName, SinkTableState> states;
    for (const auto& table : tables) {
      const auto topic = shared.topic_of(table);
      const auto state = view.topic_state(topic);
      if (const std::scoped_lock lock{shared.absent_mutex}; !described->contains(topic))
        shared.absent_topics.insert(topic);
      if (!state || !described->contains(topic) || described->at(topic).id != state->id) {
        states[table] = SinkTableState::absent;
      } else if (own.contains(topic) && latest.at(topic).size() == state->ends.size() &&
                 kafka::reaches(latest.at(topic), state->ends) &&
                 kafka::reaches(state->starts, earliest.at(topic))) {
        is_first_inspection(topic);
        states[table] = SinkTableState::filled;
      }
    }
    return states;
  }

  RowCount count(const TableName& table, std::span<const Column> /*columns*/) override {
    return {.rows = context().store.topic_state(context().topic_of(table)).value_or(TopicState{}).records};
  }

  Page read(const SinkSchema& schema, const std::string& after, const Subset* /*subset*/) override {
    const auto topic = context().topic_of(schema.table);
    const std::scoped_lock lock{reads_mutex_};
    if (after.empty()) reads_[topic] = read_pages(context().admin, context().store, topic);
    Page page = reads_.at(topic)();
    if (!page.rest) reads_.erase(topic);
    return page;
  }

  void request(const std::string& key, const std::string& value) override {
    Producer producer{options_.client};
    producer.put(context().store.topic(), Store::entry_prefix + key, value);
    producer.flush();
  }

  Entries next_request() override { return context().store.next_request(); }

  // The store's topic stays, with nothing in it once it is compacted: a process that wakes finds that it owns
  // nothing.
  bool forget() override {
    SinkContext& shared = context();
    heartbeat_ = {};
    if (shared.store.read().records.empty()) return shared.owners.release();
    shared.producer = std::make_unique<Producer>(options_.client, shared.store.topic());
    shared.owners.release();
    EntryChanges removals{{Store::heartbeat_key, std::nullopt}, {Store::sink_key, std::nullopt}};
    for (const auto view = shared.store.read(); const auto& key : view.records | std::views::keys)
      removals[key];
    shared.producer->begin();
    shared.store.commit(*shared.producer, std::move(removals));
    return true;
  }

 private:
  // True once for each topic that the pipeline had when this process recovered it.
  bool is_first_inspection(const std::string& topic) {
    const std::scoped_lock lock{mutex_};
    return uninspected_.erase(topic) > 0;
  }

  // A topic has no owner if its claim was never made, or is lost. It goes to the pipeline that wrote it last.
  void claim_if_last_writer(const TopicInfo& topic, const TopicState& state, const Offsets& latest) {
    Offsets with_markers = state.ends;
    for (auto& end : with_markers) ++end;
    if (kafka::reaches(with_markers, latest)) context().owners.claim(topic, context().store.identity());
  }

  // The encoding can be asked for without a connection.
  SinkContext& context() {
    std::call_once(connected_, [&] { context_ = std::make_unique<SinkContext>(options_, pipeline_); });
    return *context_;
  }

  SinkOptions options_;
  std::string pipeline_;
  std::once_flag connected_;
  std::unique_ptr<SinkContext> context_;
  std::mutex mutex_;
  std::set<std::string> uninspected_;
  std::mutex reads_mutex_;
  std::map<std::string, NextPage> reads_;  // By topic. An abandoned read stays until the next.
  std::jthread heartbeat_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(const SinkOptions& options, const std::string& pipeline) {
  return std::make_unique<KafkaSink>(options, pipeline);
}

}  // namespace logwake::kafka
