#include "connectors/kafka/source/log_reader.h"

#include <map>
#include <ranges>

#include <absl/strings/str_cat.h>
#include <fmt/format.h>

#include "connectors/kafka/source/continuity.h"
#include "connectors/kafka/topic_reader.h"
#include "connectors/kit/change_resolver.h"
#include "connectors/kit/document_log_reader.h"
#include "connectors/kit/read_ahead.h"
#include "connectors/kit/sql_log_reader.h"
#include "formats/debezium/java_text.h"
#include "model/fixes.h"
#include "rows/tuples/merge_schemas.h"
#include "rows/tuples/renumber.h"

namespace logwake::kafka {
namespace {

constexpr std::size_t record_overhead = 64;
constexpr std::size_t read_ahead_bytes = 3 << 20;

// A topic has no transactions of the source's, so every log batch ends at a position.
class TopicLog final : public RawLog {
 public:
  TopicLog(const Topic& topic, TopicPosition from, const Bounds& bounds)
      : topic_{topic},
        position_{std::move(from)},
        handed_over_{position_.text()},
        goal_{TopicPosition::now(topic.info, bounds.committed)},
        reader_{topic.admin, topic.info, position_.offsets},
        decoder_{topic.decoder()},
        last_deleted_(position_.offsets.size()) {}

  // What came before a fault is handed over first.
  std::optional<LogBatch> next(std::chrono::milliseconds wait) override {
    if (fault_) throw Error{*fault_};
    if (Clock::now() >= next_recheck_) recheck_topic();
    try {
      gather(wait);
      position_.offsets = reader_.position();
    } catch (const OutOfRange&) {
      fault_ = gap_in(topic_, "records went before they were read");
    } catch (const Error& error) {
      fault_ = error;
    }
    if (goal_ && reaches(position_.offsets, goal_->offsets)) {
      position_.caught_up_at = goal_->caught_up_at;
      position_.compacts = goal_->compacts;
      goal_.reset();
    }
    close_batch();
    bytes_ = 0;
    if (std::exchange(handed_over_, position_.text()) == handed_over_) return std::nullopt;
    log_batch_.end = handed_over_;
    return std::exchange(log_batch_, {});
  }

 private:
  // A consumer that hears nothing cannot tell a quiet topic from one that is gone.
  void recheck_topic() {
    const auto info = topic_.admin.describe(topic_.info.name);
    if (!info || info->id != topic_.info.id || info->partitions != topic_.info.partitions ||
        info->compacts != topic_.info.compacts)
      throw topic_has_changed(topic_.info.name);
    const Bounds bounds = topic_.admin.bounds(*info);
    if (goal_) require_no_gap(topic_, *info, bounds, position_);
    if (!goal_) goal_ = TopicPosition::now(*info, bounds.committed);
    next_recheck_ = Clock::now() + recheck_interval;
  }

  void gather(std::chrono::milliseconds wait) {
    while (bytes_ < LogBatch::usual_bytes) {
      const auto record = reader_.next(std::exchange(wait, 0ms));
      if (!record) return;
      try {
        add(*record);
      } catch (const Error& error) {
        throw error.remedy() == Remedy::retry ? error : unreadable(*record, error);
      }
      position_.offsets[record->partition()] = record->offset() + 1;
      position_.times[record->partition()] = record->time();
      if (record->message.role != Message::Role::truncate) continue;
      position_.offsets = reader_.position();
      std::ranges::fill(position_.times, 0);
    }
  }

  std::string then_read_from(std::string_view first, std::string_view start) const {
    return fmt::format("{}; then {}; and read with source.copy: false and a start_at just {}", first,
                       run_drop_table(topic_.table.name), start);
  }

  Error unreadable(const Record& record, const Error& cause) const {
    TopicPosition after = position_;
    after.offsets[record.partition()] = record.offset() + 1;
    after.times[record.partition()] = record.time();
    const Error error = topic_.at_record(record, cause);
    const auto fix =
        fmt::format("{}; or, to skip that one record, {}", error.fix(), run_resync(topic_.table.name));
    return error.reworded(error.what(), fix).at({.position_after = after.text()});
  }

  void add(const Record& record) {
    const Message& message = record.message;
    bytes_ += record_overhead;
    auto& last_deleted = last_deleted_[record.partition()];
    if (!topic_.is_change(message) ||
        (message.role == Message::Role::tombstone && message.key == last_deleted))
      return;
    auto [change, message_schema] = decoder_.decode(message);
    if ((message_schema->logged_schema == nullptr) != (topic_.message_schema->logged_schema == nullptr))
      throw Error{Remedy::intervene, "the topic holds both documents and rows"};
    if (message.description.empty()) check_debezium_record(record, change, *message_schema);
    last_deleted = change.op == Op::remove ? message.key.value_or("") : "";

    const auto position = absl::StrCat(record.partition(), ":", record.offset() + 1);
    change.position = position;
    if (change.time == 0) change.time = record.time();
    log_batch_.time = std::chrono::sys_time{std::chrono::milliseconds{change.time}};
    if (change.op == Op::truncate) {
      add_truncate(message, change);
      return;
    }
    const bool is_scattered = !message.key && message.description.empty() && topic_.info.partitions > 1;
    if (is_scattered && change.before) {
      throw Error{
          Remedy::intervene,
          "it changes a row that has no key, and Debezium spreads those over the partitions in no order",
          then_read_from("give the table a key and have Debezium take a new snapshot of it",
                         "before that snapshot")};
    }
    if (message_schema != batch_schema_) switch_to(std::move(message_schema), position);
    (batch_ ? *batch_ : batch_.emplace(topic_.table)).append(change);
    bytes_ += change.after.value_or("").size() + change.before.value_or("").size() +
              change.update_description.value_or("").size();
  }

  // For a check whose fix is a new snapshot by Debezium.
  void or_read_new_snapshot(const auto& check) const {
    try {
      check();
    } catch (const Error& error) {
      if (error.is_transient()) throw;
      throw error.reworded(error.what(), then_read_from(error.fix(), "before that snapshot"));
    }
  }

  void check_debezium_record(const Record& record, const Change& change,
                             const MessageSchema& message_schema) {
    if (change.op != Op::remove) or_read_new_snapshot([&] { require_not_orphaned(topic_.info, record); });
    if (record.message.role != Message::Role::tombstone) require_one_table();
    if (change.op == Op::truncate || message_schema.null_for_unchanged.empty()) return;
    std::string other_key{record.message.header(change.op == Op::remove ? new_key_header : old_key_header)};
    if (!other_key.empty() && change.op != Op::remove)
      other_key = key_in(decoder_.key_row(other_key), *message_schema.logged_schema->schema);
    or_read_new_snapshot([&] {
      position_.large_values.note(change, message_schema, other_key,
                                  std::bind_front(&TopicLog::recall_sizes, this));
    });
    for (auto& sizes : sizes_ | std::views::values) sizes.note(change, message_schema, !other_key.empty());
  }

  // The first call for a column reads the topic again, up to the position.
  const ValueSizes& recall_sizes(const std::string& column) {
    if (const auto found = sizes_.find(column); found != sizes_.end()) return found->second;
    ValueSizes sizes{column};
    const auto note = [&](const Message& message, MessageDecoder& decoder) {
      if (message.role == Message::Role::tombstone || !message.description.empty()) return;
      const auto [change, message_schema] = decoder.decode(message);
      sizes.note(change, *message_schema, !message.header(new_key_header).empty());
    };
    topic_.scan(topic_.offsets(OffsetKind::earliest), position_.offsets, note);
    return sizes_.emplace(column, std::move(sizes)).first->second;
  }

  // Debezium puts `_` for what a topic's name cannot hold, and so can send two tables to one topic.
  void require_one_table() {
    const auto table = decoder_.source_table().text();
    if (table == position_.table || !topic_.info.name.ends_with(debezium::legal_topic_name("." + table)))
      return;
    if (!position_.table.empty()) {
      throw Error{
          Remedy::intervene,
          fmt::format("it is of the table {}, and earlier records there are of {}", table, position_.table),
          "leave the topic out of tables:, and have Debezium send each of the two to a topic of its own"};
    }
    position_.table = table;
  }

  void add_truncate(const Message& message, const Change& change) {
    if (message.role != Message::Role::truncate && topic_.info.partitions > 1) {
      throw Error{
          Remedy::intervene,
          "it is a truncate of Debezium's, which does not tell where it falls in the other partitions",
          then_read_from("note the time of the truncate", "after it") +
              "; a topic of one partition has no such doubt"};
    }
    close_batch();
    log_batch_.entries.emplace_back(TableEvent{.what = TableEvent::What::emptied,
                                               .table = topic_.table,
                                               .position = Position{change.position},
                                               .time = change.time});
  }

  void switch_to(std::shared_ptr<const MessageSchema> message_schema, const Position& position) {
    close_batch();
    batch_schema_ = std::move(message_schema);
    if (batch_schema_->logged_schema) return;
    SourceTable table = topic_.table;
    table.key_paths = batch_schema_->description.shard_key;
    log_batch_.entries.emplace_back(TableEvent{TableEvent::What::resharded, std::move(table), position});
  }

  void close_batch() {
    if (batch_) log_batch_.entries.emplace_back(batch_->finish(batch_schema_->logged_schema));
    batch_.reset();
  }

  Topic topic_;
  TopicPosition position_;
  Position handed_over_;
  std::optional<TopicPosition> goal_;  // The head at a recheck, until it is reached.
  Clock::time_point next_recheck_ = Clock::now() + recheck_interval;
  TopicReader reader_;
  MessageDecoder decoder_;
  std::vector<std::string> last_deleted_;  // By partition: the key of its last record, if that was a delete.
  std::map<std::string, ValueSizes> sizes_;  // By column.
  std::shared_ptr<const MessageSchema> batch_schema_;
  std::optional<BatchBuilder> batch_;
  LogBatch log_batch_;
  std::size_t bytes_ = 0;
  std::optional<Error> fault_;
};

// A table with no rows simply takes the schema that is told.
void announce_merged(LogConsumer& pipeline, const KnownTable& table, const SourceSchema& told) {
  const auto other_key = table.source.name.text() + " has rows with another key than before";
  auto schema = pipeline.with_options(table, renumbered(told, *table.schema));
  if (table.has_rows || !schema) {
    const auto both = merge_schemas(*table.schema, told);
    if (!both)
      throw Error{Remedy::intervene, other_key + ", and " + why_no_topic_resync,
                  fix_without_topic_resync(table.source.name)};
    schema = pipeline.with_options(table, *both);
  }
  if (!schema) throw Error{schema.error()};
  if (*schema != *table.schema)
    pipeline.handle(SchemaChanged{table.source.id, std::move(*schema), SchemaChanged::OldRows::covered});
}

// Reads a topic of a SQL table. Each record tells its own schema, and old and new ones can come in any order.
// So the table's schema is merged with each that comes, and never loses a column while it has rows.
class RecordReader final : public LogReaderBase {
 public:
  using LogReaderBase::LogReaderBase;

 protected:
  void resolve_rows(LogConsumer& pipeline, KnownTable table, std::span<const Batch* const> batches,
                    LogRange range) override {
    const std::string id = table.source.id;
    const CopyStart start = table.start.value_or(CopyStart{});
    ChangeResolver resolver{batches};
    for (const Batch* batch : batches) {
      auto changes = changes_after(start, *batch);
      if (changes.empty()) continue;
      const SourceSchema& told = *batch->logged_schema()->schema;
      if (!has_same_columns_and_key(*table.schema, told)) {
        pipeline.handle(RowsChanged{id, resolver.take()});
        announce_merged(pipeline, pipeline.find(id).value_or(table), told);
        table = pipeline.find(id).value_or(KnownTable{});
        if (!table.start) return;
      }
      if (resolver.add_self_described(std::move(changes), told, *table.schema)) continue;
      pipeline.handle(RowsChanged{id, resolver.take()});
      pipeline.handle(NeedsResync{id, unidentified_rows});
      return;
    }
    pipeline.handle(RowsChanged{id, resolver.take(), range});
  }
};

}  // namespace

std::unique_ptr<LogReader> follow_topic(Source& source, const Topic& topic, const Position& from) {
  auto position = TopicPosition::parse(from);
  const Bounds bounds = topic.admin.bounds(topic.info);
  require_no_gap(topic, topic.info, bounds, position);
  position.offsets.resize(static_cast<std::size_t>(topic.info.partitions));
  position.times.resize(position.offsets.size());
  // The log comes first, so that it fetches while the records before it are compared.
  std::unique_ptr<RawLog> log = std::make_unique<TopicLog>(topic, position, bounds);
  require_same_records(topic, bounds, position);
  if (topic.message_schema) log = read_ahead(std::move(log), read_ahead_bytes);
  if (topic.message_schema && topic.message_schema->logged_schema)
    return std::make_unique<RecordReader>(source, std::move(log), from);
  return std::make_unique<DocumentLogReader>(source, std::move(log), from, false);
}

}  // namespace logwake::kafka
