#include <ranges>
#include <set>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/clock.h"
#include "connectors/kafka/sink/context.h"
#include "connectors/kafka/sink/write_buffer.h"
#include "connectors/kafka/topic_reader.h"
#include "formats/messages/exact_values_header.h"
#include "model/sink_extensions.h"

namespace logwake::kafka {
namespace {

// A compacted topic takes no record without a key. Kafka Connect reads this one as none.
constexpr std::string_view key_of_nothing = R"({"schema":null,"payload":null})";

// Beyond this, a key can get more than one tombstone.
constexpr std::size_t max_remembered_bytes = 32 << 20;
constexpr std::size_t bytes_a_row = 160;

class TombstoneWriter {
 public:
  TombstoneWriter(Producer& producer, Producer::Destination& destination)
      : producer_{producer}, destination_{destination} {}

  void add(const Record& record, bool is_committed) {
    const Message& message = record.message;
    if (!message.key || record.partition() >= destination_.ends.size()) return;
    std::pair key{record.partition(), std::string{*message.key}};
    if (message.role == Message::Role::tombstone) {
      if (is_committed) rows_.erase(key);
      return;
    }
    const auto description = descriptions_.emplace(message.description).first;
    const ExactValuesHeader exact = ExactValuesHeader::parse(message.header(exact_header));
    const auto [row, is_new] =
        rows_.insert_or_assign(std::move(key), Row{.description = *description, .exact = exact.key_text()});
    if (is_new) bytes_ += bytes_a_row + message.key->size() + row->second.exact.size();
    if (bytes_ > max_remembered_bytes) finish();
  }

  void finish() {
    for (const auto& [key, row] : std::exchange(rows_, {}))
      producer_.send(destination_, key.first, tombstone(key.second, row.exact, row.description));
    bytes_ = 0;
  }

 private:
  // What a reader needs to tell the key.
  struct Row {
    std::string_view description;
    std::string exact;
  };

  Producer& producer_;
  Producer::Destination& destination_;
  std::set<std::string, std::less<>> descriptions_;
  absl::flat_hash_map<std::pair<std::size_t, std::string>, Row> rows_;
  std::size_t bytes_ = 0;
};

// Adds a tombstone for every row that a topic holds, those of the producer's open transaction included.
// Our own records can be read only along with aborted ones, whose tombstones must not count.
void tombstone_all_rows(Admin& admin, Producer& producer, const TopicInfo& topic,
                        Producer::Destination& destination) {
  producer.flush();
  const auto [earliest, committed, latest] = admin.bounds(topic);
  TombstoneWriter tombstones{producer, destination};
  for (TopicReader reader{admin, topic, earliest, committed}; const auto record = reader.take();)
    tombstones.add(*record, true);
  for (TopicReader reader{admin, topic, committed, latest, Isolation::uncommitted};
       const auto record = reader.take();)
    tombstones.add(*record, false);
  tombstones.finish();
}

// A record in another partition than its key's could never be replaced.
void require_keys_in_place(Admin& admin, const TopicInfo& topic) {
  for (auto reader = TopicReader::of_all(admin, topic); const auto record = reader.take();) {
    if (partition_for(record->message, static_cast<std::size_t>(topic.partitions)) == record->partition())
      continue;
    throw Error{
        Remedy::intervene,
        fmt::format("the topic {} has keys in other partitions than Java's client would choose", topic.name),
        delete_or_avoid_topic};
  }
}

class KafkaTransaction final : public Transaction, public TableClaimer {
 public:
  explicit KafkaTransaction(SinkContext& context) : context_{context} {}
  KafkaTransaction(const KafkaTransaction&) = delete;
  KafkaTransaction& operator=(const KafkaTransaction&) = delete;

  // So that the other tables can go on after one's fault.
  ~KafkaTransaction() override {
    if (!has_begun_ || !lock_.owns_lock() || !context_.producer->abort()) return;
    for (auto& [topic, before] : written_)
      before ? void(context_.topics[topic] = std::move(*before)) : void(context_.topics.erase(topic));
    context_.has_uncommitted = false;
  }

  std::optional<std::vector<Column>> claim(const SinkSchema& schema, bool may_adopt,
                                           std::span<const Column> /*known*/) override {
    waiting_.send_all();
    std::unique_lock lock{context_.absent_mutex};
    const bool was_absent = context_.absent_topics.erase(context_.topic_of(schema.table)) > 0;
    lock.unlock();
    if (may_adopt && !was_absent)
      return start(schema.table, true) ? std::optional{std::vector<Column>{}} : std::nullopt;
    claimed_.push_back({.table = schema.table, .adopt = may_adopt});
    return std::nullopt;
  }

  void write(const SinkSchema& schema, const Rows& rows, ExpectedKeys /*expect*/) override {
    start_claimed();
    locked_producer();
    waiting_.add(schema, rows);
  }

  void commit(const EntryChanges& progress) override {
    start_claimed();
    waiting_.send_all();
    Producer& producer = locked_producer();
    producer.flush();
    for (auto& [topic, starts] : std::exchange(context_.new_starts, {})) {
      note_written(topic);
      context_.topics.at(topic).starts = std::move(starts);
    }
    EntryChanges records;
    for (const auto& topic : written_ | std::views::keys) {
      TopicState& state = context_.topics.at(topic);
      state.ends = producer.destination(topic, state.ends).ends;
      records[Store::topic_prefix + topic] = state.text();
    }
    for (const auto& [key, value] : progress) records[Store::entry_prefix + key] = value;
    context_.store.commit(producer, std::move(records));
    context_.has_uncommitted = false;
    lock_.unlock();
  }

 private:
  void send(const SinkSchema& schema, const Rows& rows) {
    Producer& producer = locked_producer();
    const auto topic = context_.topic_of(schema.table);
    note_written(topic);
    producer.set_table(topic, schema.table);
    TopicState& state = context_.topics.at(topic);
    const TopicInfo info{.name = topic, .id = state.id, .partitions = static_cast<int>(state.ends.size())};
    context_.claim(info);
    auto& destination = producer.destination(topic, state.ends);
    for (MessageReader reader{schema, rows}; reader.next(); ++state.records) {
      const Message& message = reader.message();
      if (message.role != Message::Role::truncate) {
        producer.send(destination, partition_for(message, state.ends.size()), message);
      } else if (context_.options.mirrors) {
        tombstone_all_rows(context_.admin, producer, info, destination);
      } else {
        send_to_all(message, state, destination);
      }
    }
  }

  Producer& locked_producer() {
    if (!lock_.owns_lock()) {
      lock_ = std::unique_lock{context_.producer_mutex};
      if (std::exchange(context_.has_uncommitted, true))
        throw context_.producer->failure().value_or(Error{Remedy::retry, "another write to Kafka failed"});
      context_.producer->begin();
      has_begun_ = true;
    }
    return *context_.producer;
  }

  void note_written(const std::string& topic) {
    const auto [entry, is_new] = written_.try_emplace(topic);
    if (is_new && context_.topics.contains(topic)) entry->second = context_.topics.at(topic);
  }

  // A changelog with no copy starts after whatever its topic holds. That would hide a gap if the records
  // there are its own, and only its progress is gone.
  void require_progress(const TopicInfo& topic) {
    const auto owner = context_.owners.owner_of(topic);
    if (owner && owner->pipeline == context_.pipeline && owner->store_id != context_.store.identity() &&
        context_.first_description(topic))
      throw lost_progress(context_.store.topic());
  }

  void start_claimed() {
    const auto claimed = std::exchange(claimed_, {});
    const std::vector<TableName> tables{std::from_range,
                                        claimed | std::views::transform(&TargetTable::table)};
    const auto started = tables.size() > 1 ? start_absent(tables) : std::set<TableName>{};
    for (const auto& target : claimed) {
      const TableName& table = target.table;
      if (!started.contains(table) && for_table(table, [&] { return start(table, target.adopt); }))
        throw Error{Remedy::retry, fmt::format("the topic {} has just been made", context_.topic_of(table))};
    }
  }

  // Starts the topics that do not exist yet in a few round trips, and returns their tables. It starts none if
  // the brokers refuse one, so that `start` shows which.
  std::set<TableName> start_absent(std::span<const TableName> tables) {
    locked_producer();
    const auto present = context_.describe_topics(tables);
    std::map<std::string, TableName> absent;
    for (const auto& table : tables) {
      const auto topic = context_.topic_of(table);
      if (present && !present->contains(topic) && !context_.topics.contains(topic) &&
          !context_.why_unusable(table, std::nullopt, false))
        absent.try_emplace(topic, table);
    }
    if (absent.empty()) return {};
    TopicInfos made;
    try {
      made = context_.admin.create_all({std::from_range, absent | std::views::keys},
                                       context_.options.partitions, settings());
    } catch (const Error& error) {
      if (error.remedy() == Remedy::retry) throw;
      return {};
    }
    context_.owners.claim_all(made, context_.store.identity());
    const auto ends = context_.admin.offsets(made, OffsetKind::latest);
    const auto starts = context_.admin.offsets(made, OffsetKind::earliest);
    for (const auto& entry : absent) {
      const std::string& topic = entry.first;
      for_table(entry.second, [&] { take(entry.second, made.at(topic), starts.at(topic), ends.at(topic)); });
    }
    return {std::from_range, absent | std::views::values};
  }

  // Returns whether it has adopted records.
  bool start(const TableName& table, bool may_adopt) {
    const auto found = context_.describe_topic(table);
    const bool adopts = may_adopt && found && context_.first_description(*found);
    if (found && adopts && context_.options.mirrors) require_keys_in_place(context_.admin, *found);
    if (found && !adopts) require_progress(*found);
    locked_producer();
    const auto topic = context_.topic_of(table);
    if (const auto other = context_.topics.find(topic);
        other != context_.topics.end() && !other->second.is_of(table))
      throw topic_clash(other->second.table, table.text(), topic);
    if (const auto problem = context_.why_unusable(table, found, adopts)) throw Error{*problem};
    const auto info = context_.admin.create(topic, context_.options.partitions, settings());
    locked_producer().flush();
    take(table, info, context_.admin.offsets(info, OffsetKind::earliest),
         context_.admin.offsets(info, OffsetKind::latest));
    return adopts;
  }

  Properties settings() const {
    return {{"cleanup.policy", context_.options.mirrors ? "compact" : "delete"}};
  }

  void take(const TableName& table, const TopicInfo& topic, const Offsets& earliest, const Offsets& latest) {
    context_.claim(topic);
    locked_producer().forget(topic.name);
    note_written(topic.name);
    context_.topics[topic.name] = {.table = table.text(),
                                   .id = topic.id,
                                   .compacts = topic.compacts,
                                   .starts = context_.options.mirrors ? earliest : latest,
                                   .ends = latest,
                                   .space = table.space};
  }

  // A barrier's number follows the clock, so it rises even where one pipeline goes on after another.
  void send_to_all(Message truncate, TopicState& state, Producer::Destination& destination) {
    state.last_barrier = std::max(state.last_barrier + 1, unix_milliseconds());
    const auto number = std::to_string(state.last_barrier);
    truncate.headers.emplace_back(barrier_header, number);
    if (state.compacts) truncate.key = key_of_nothing;
    for (std::size_t partition = 0; partition < state.ends.size(); ++partition)
      locked_producer().send(destination, partition, truncate);
    locked_producer().flush();
    state.starts = destination.ends;
  }

  SinkContext& context_;
  std::unique_lock<std::mutex> lock_;
  bool has_begun_ = false;
  WriteBuffer waiting_{std::bind_front(&KafkaTransaction::send, this)};
  std::vector<TargetTable> claimed_;                          // Their topics are yet to be started.
  std::map<std::string, std::optional<TopicState>> written_;  // Each topic, as it was before.
};

}  // namespace

std::unique_ptr<Transaction> begin_transaction(SinkContext& context) {
  return std::make_unique<KafkaTransaction>(context);
}

}  // namespace logwake::kafka
