#include "connectors/mongodb/source/assembler.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "connectors/mongodb/source/namespaces.h"
#include "connectors/mongodb/source/sharding.h"
#include "model/read_later_columns.h"

namespace logwake::mongodb {
namespace {

constexpr std::size_t max_held_bytes = 2 << 20;
constexpr std::size_t change_overhead = 64;

// These events change no document. Each collection of a dropped database has had its own `drop` by then.
constexpr auto harmless =
    std::to_array<std::string_view>({"createIndexes", "dropIndexes", "startIndexBuild", "abortIndexBuild",
                                     "modify", "dropDatabase", "invalidate"});

std::optional<Op> row_operation(const ChangeEvent& event) {
  if (event.operation == "insert") return Op::insert;
  if (event.operation == "update" || event.operation == "replace") return Op::update;
  if (event.operation == "delete") return Op::remove;
  return std::nullopt;
}

constexpr auto new_shard_keys =
    std::to_array<std::string_view>({"shardCollection", "refineCollectionShardKey", "reshardCollection"});

}  // namespace

void Assembler::add(bson::Document events) {
  std::deque<bson::Builder> joined;
  std::vector<ChangeEvent> fresh;
  for (const auto& element : events) {
    std::optional event = decode_event(element.document());
    if (event->is_fragment) event = join(element.document(), joined);
    invalidated_ = invalidated_ || (event && event->operation == "invalidate");
    if (event && event->time > position_.time) fresh.push_back(*event);
  }
  if (fresh.empty() || failure_) return;

  // Only the last transaction can be unfinished. Reading stops at a transaction with an unsupported event.
  const auto refused = std::ranges::find_if(
      fresh, [&](const ChangeEvent& event) { return why_unsupported(event).has_value(); });
  const ClusterTime last = refused == fresh.end() ? fresh.back().time : refused->time;
  const auto tail = std::ranges::find(fresh, last, &ChangeEvent::time);
  std::for_each(fresh.begin(), tail, [&](const ChangeEvent& event) { append(event); });
  if (holds_events() && open_time_ != last) emit(true);
  if (refused != fresh.end()) {
    failure_ = why_unsupported(*refused);
    return;
  }
  std::for_each(tail, fresh.end(), [&](const ChangeEvent& event) { append(event); });
  if (log_batch_bytes_ > max_held_bytes) emit(false);
}

std::optional<Error> Assembler::why_unsupported(const ChangeEvent& event) const {
  const auto about = [&] { return table_name(event.name).text(); };
  if (row_operation(event) && !event.uuid.empty()) {
    if (options_.is_sharded || bson::is_id_alone(event.key)) return std::nullopt;
    return Error{Remedy::intervene, about() + " is sharded, and the source is one shard of its cluster",
                 "name a router, mongos, in the URL"};
  }
  if (keeps_images(event.description) && options_.lacks_images(table_name(event.name))) {
    return Error{Remedy::retry,
                 about() + " now keeps images of its documents, which takes a new change stream"};
  }
  if (event.operation == "create" || event.operation == "drop" || event.operation == "rename" ||
      std::ranges::contains(new_shard_keys, event.operation) ||
      std::ranges::contains(harmless, event.operation)) {
    return std::nullopt;
  }
  return Error{Remedy::intervene,
               fmt::format("the change stream holds a '{}' event for {}, which Logwake does not understand",
                           event.operation, about()),
               "upgrade Logwake, or report this to its maintainers with the server's version"};
}

void Assembler::caught_up(ClusterTime scanned) {
  if (fragments_ || failure_) return;
  if (holds_events()) emit(true);
  if (scanned <= position_.time) return;
  position_.time = scanned;
  ready_.push_back({.end = position_.text()});
}

std::optional<LogBatch> Assembler::take() {
  if (ready_.empty()) {
    if (failure_) throw Error{*failure_};
    return std::nullopt;
  }
  LogBatch log_batch = std::move(ready_.front());
  ready_.pop_front();
  return log_batch;
}

// An event over 16 MB comes as fragments, each with some of its top-level fields.
std::optional<ChangeEvent> Assembler::join(bson::Document fragment, std::deque<bson::Builder>& storage) {
  auto& whole = fragments_ ? *fragments_ : fragments_.emplace();
  for (const auto& field : fragment) {
    if (field.name() != "_id" && field.name() != "splitEvent") whole.add(field.name(), field);
  }
  const auto split = fragment.child("splitEvent");
  if (split.at("fragment").integer() < split.at("of").integer()) return std::nullopt;
  storage.push_back(std::move(whole));
  fragments_.reset();
  return decode_event(storage.back().view());
}

void Assembler::append(const ChangeEvent& event) {
  if (event.time != open_time_) open_position_ = StreamPosition{.time = event.time}.text();
  open_time_ = event.time;
  if (event.wall_time) log_batch_.time = std::chrono::sys_time{std::chrono::milliseconds{*event.wall_time}};
  if (const auto op = row_operation(event)) {
    append_change(event, *op);
  } else if (!std::ranges::contains(harmless, event.operation) && !event.uuid.empty()) {
    append_table_event(event);
  }
}

void Assembler::append_change(const ChangeEvent& event, Op op) {
  auto batch = batches_.find(event.uuid);
  if (batch == batches_.end()) {
    batch = batches_.emplace(event.uuid, BatchBuilder{table_of(event.name, event.uuid)}).first;
  }
  Change change{.op = op,
                .key = bson::is_id_alone(event.key) ? keys_.encode(event.key.first()) : event.key.bytes(),
                .after = op == Op::remove ? std::nullopt : event.document.transform(&bson::Document::bytes),
                .position = open_position_,
                .time = event.wall_time.value_or(0)};
  if (options_.looks_up && event.operation == "update" && event.document)
    change.read_later = read_later::whole_document;
  if (detail_ == ChangeDetail::before_and_patch)
    change.before = event.before.transform(&bson::Document::bytes);
  if (detail_ == ChangeDetail::before_and_patch || options_.is_sharded || !event.document)
    change.update_description = event.patch.transform(&bson::Document::bytes);
  batch->second.append(change);
  log_batch_bytes_ += change_overhead + change.key.size() + change.after.value_or("").size() +
                      change.before.value_or("").size() + change.update_description.value_or("").size();
}

SourceTable Assembler::table_of(bson::Document name, std::string_view uuid) const {
  SourceTable table{.name = table_name(name)};
  table.id = options_.hides_uuids(table.name.space) ? id_by_name(table.name) : table_id(uuid);
  return table;
}

void Assembler::append_table_event(const ChangeEvent& event) {
  using enum TableEvent::What;
  const auto add_event = [&](TableEvent::What what, SourceTable table) {
    close_batches();
    log_batch_.entries.emplace_back(
        TableEvent{.what = what, .table = std::move(table), .position = open_position_});
  };
  SourceTable table = table_of(event.name, event.uuid);
  if (std::ranges::contains(new_shard_keys, event.operation)) {
    if (const auto uuid = event.description.find("reshardUUID"))
      table = table_of(event.name, uuid->binary().bytes);
    table.key_paths = shard_key_paths(event.description.child("shardKey"));
    add_event(resharded, table);
  } else if (event.operation == "create") {
    if (!is_internal(table.name)) add_event(created, table);
  } else if (const auto to = table_name(event.new_name); to.space != table.name.space || is_internal(to)) {
    add_event(dropped, table);
  } else {
    const SourceTable successor = table_of(event.new_name, event.uuid);
    // Where ids are names, a rename ends this table and any that had the new name.
    for (const auto& gone : {table, successor}) {
      if (!has_uuid(gone)) add_event(dropped, gone);
    }
    add_event(renamed, successor);
  }
}

void Assembler::close_batches() {
  for (auto& [uuid, batch] : batches_) log_batch_.entries.emplace_back(batch.finish());
  batches_.clear();
}

void Assembler::emit(bool ends_transaction) {
  close_batches();
  if (ends_transaction) {
    position_ = {.time = open_time_, .marker = open_time_, .marker_is_event = true};
    log_batch_.end = position_.text();
    open_time_ = 0;
  }
  ready_.push_back(std::exchange(log_batch_, {}));
  log_batch_bytes_ = 0;
}

}  // namespace logwake::mongodb
