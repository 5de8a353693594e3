#include "connectors/kafka/sink/producer.h"

#include <array>
#include <ranges>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/liveness.h"
#include "connectors/kafka/consumer.h"
#include "formats/messages/exact_values_header.h"
#include "formats/number.h"

namespace logwake::kafka {
namespace {

// The longest that brokers allow by default.
constexpr std::chrono::milliseconds default_transaction_timeout = 15min;

// librdkafka's own bound would refuse a larger record, and does not count headers.
constexpr std::size_t max_queued_bytes = 8 << 20;
constexpr std::size_t bytes_a_record = 512;

// The brokers judge a record's size, since they go by what it compresses to.
Properties for_writing(const std::string& transactional_id) {
  Properties properties{
      {"enable.idempotence", "true"}, {"compression.type", "lz4"}, {"message.max.bytes", "1000000000"},
      {"batch.size", "983040"},       {"linger.ms", "20"},         {"queue.buffering.max.kbytes", "1048576"}};
  properties["message.copy.max.bytes"] = "1024";  // A larger record is compressed from where it is.
  if (transactional_id.empty()) return properties;
  properties["transactional.id"] = transactional_id;
  properties["transaction.timeout.ms"] = std::to_string(default_transaction_timeout.count());
  return properties;
}

// A key's JSON, without the schema that may come with it.
std::string key_for_people(std::string_view key) {
  constexpr std::size_t longest = 200;
  const auto json = nlohmann::json::parse(key, nullptr, false);
  if (json.is_discarded()) return {};
  const auto text =
      (json.contains("schema") && json.contains("payload") ? json.at("payload") : json).dump(-1, ' ', true);
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

std::chrono::milliseconds transaction_timeout(const Options& options) {
  const auto given = options.properties.find("transaction.timeout.ms");
  if (given == options.properties.end()) return default_transaction_timeout;
  return std::chrono::milliseconds{
      number::parse<std::int64_t>(given->second).value_or(default_transaction_timeout.count())};
}

}  // namespace

Producer::Producer(const Options& options, const std::string& transactional_id)
    : client_{RD_KAFKA_PRODUCER, options, for_writing(transactional_id), [](rd_kafka_conf_t* configuration) {
                rd_kafka_conf_set_dr_msg_cb(configuration, on_delivery);
              }} {
  if (transactional_id.empty()) return;
  client_.warm_up();
  client_.check("start transactions",
                KafkaError{rd_kafka_init_transactions(client_.get(), milliseconds(response_timeout))});
}

// Until a transaction ends, it holds up the readers of its partitions.
Producer::~Producer() {
  if (open_since_) KafkaError{rd_kafka_abort_transaction(client_.get(), 1000)}.reset();
  rd_kafka_purge(client_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(client_.get(), 0);
}

Producer::Destination& Producer::destination(const std::string& topic, const Offsets& ends) {
  if (const auto found = destinations_.find(topic); found != destinations_.end()) return found->second;
  return destinations_[topic] = {.handle = client_.topic(topic), .ends = ends};
}

void Producer::forget(const std::string& topic) {
  flush();
  destinations_.erase(topic);
}

void Producer::begin() {
  client_.tables.clear();
  client_.check("begin a transaction", KafkaError{rd_kafka_begin_transaction(client_.get())});
  open_since_ = Clock::now();
}

void Producer::send(Destination& to, std::size_t partition, const Message& message) {
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers{
      rd_kafka_headers_new(message.headers.size() + 1)};
  const auto add_header = [&](std::string_view name, std::string_view value) {
    rd_kafka_header_add(headers.get(), name.begin(), std::ssize(name), value.begin(), std::ssize(value));
  };
  for (const auto& [name, value] : message.headers) add_header(name, value);
  if (!message.description.empty()) add_header(description_header, message.description);
  const auto bytes = [](std::optional<std::string_view> text) {
    return decltype(rd_kafka_vu_t{}.u.mem){text ? const_cast<char*>(text->begin()) : nullptr,
                                           text.value_or("").size()};
  };
  const bool has_value = message.role != Message::Role::tombstone;
  const auto parts = std::to_array<rd_kafka_vu_t>({
      {RD_KAFKA_VTYPE_RKT, {.rkt = to.handle.get()}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = static_cast<std::int32_t>(partition)}},
      {RD_KAFKA_VTYPE_KEY, {.mem = bytes(message.key)}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = bytes(has_value ? std::optional{message.value} : std::nullopt)}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = &to.ends.at(partition)}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}},
  });
  const auto produce = [&] {
    return KafkaError{rd_kafka_produceva(client_.get(), parts.data(), parts.size())};
  };
  auto error = produce();
  if (rd_kafka_error_code(error.get()) == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
    flush();
    error = produce();
  }
  if (error) fail_to_send(to, error);
  std::ignore = headers.release();  // NOLINT(bugprone-unused-return-value): the record has them now.
  ++client_.queued;
  client_.queued_bytes += bytes_a_record + message.key.value_or("").size() + message.value.size() +
                          message.description.size() + message.header(exact_header).size();
  if (client_.queued_bytes > max_queued_bytes)
    await([&] { return client_.queued_bytes < max_queued_bytes * 3 / 4; }, response_timeout);
}

void Producer::put(const std::string& topic, std::string_view key, std::optional<std::string_view> value) {
  const auto role = value ? Message::Role::row : Message::Role::tombstone;
  send(destination(topic, {0}), 0, {.role = role, .key = key, .value = value.value_or("")});
}

// Once a transaction has failed, only an attempt to begin another tells why.
void Producer::fail_to_send(const Destination& to, const KafkaError& error) {
  rd_kafka_poll(client_.get(), 0);
  const auto code = rd_kafka_error_code(error.get());
  if (open_since_ && (code == RD_KAFKA_RESP_ERR__STATE || code == RD_KAFKA_RESP_ERR__FATAL)) {
    if (const KafkaError cause{rd_kafka_begin_transaction(client_.get())})
      fail(client_.transaction_failure("write", cause));
  }
  const std::string topic = rd_kafka_topic_name(to.handle.get());
  fail(client_.about_topic(topic,
                           client_.failure("write to the topic " + topic, rd_kafka_error_code(error.get()),
                                           rd_kafka_error_string(error.get()))));
}

Error Producer::Sender::about_topic(const std::string& topic, const Error& error) const {
  return tables.contains(topic) && !error.is_transient() ? error.about(tables.at(topic)) : error;
}

// librdkafka does not tell which topic a transaction was refused, so the brokers are asked for their ACLs.
Error Producer::Sender::transaction_failure(std::string_view action, const KafkaError& cause) const {
  const auto code = rd_kafka_error_code(cause.get());
  const Error error = failure(action, code, rd_kafka_error_string(cause.get()));
  if (tables.size() == 1) return about_topic(tables.begin()->first, error);
  if (code != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) return error.about_all_tables();
  try {
    const auto topic = Admin{options()}.first_unwritable({std::from_range, tables | std::views::keys});
    return topic ? about_topic(*topic, failure("write to the topic " + *topic, code))
                 : error.about_all_tables();
  } catch (const Error& unanswered) {
    return unanswered.reworded(fmt::format("{}; {}", error.what(), unanswered.what()));
  }
}

// The brokers refuse a whole batch. If that is for its size, its largest record is named.
void Producer::Sender::note_refusal(const rd_kafka_message_t& record) {
  const bool is_too_large = record.err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
  const std::size_t bytes = record.key_len + record.len;
  if (refusal && (!is_too_large || refused_bytes == 0 || bytes <= refused_bytes)) return;
  refused_bytes = is_too_large ? bytes : 0;
  const std::string topic = rd_kafka_topic_name(record.rkt);
  const auto key = is_too_large && tables.contains(topic)
                       ? key_for_people({static_cast<const char*>(record.key), record.key_len})
                       : "";
  const auto action = fmt::format("write a record of {} bytes{}{} to the topic {}", bytes,
                                  key.empty() ? "" : " with the key ", key, topic);
  refusal = about_topic(topic, failure(action, record.err)).at({.key = key});
}

void Producer::on_delivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* record, void* client) {
  auto& sender = static_cast<Sender&>(*static_cast<Client*>(client));
  auto& end = *static_cast<std::int64_t*>(record->_private);
  sender.queued_bytes -= sender.queued_bytes / sender.queued--;
  ++sender.delivered;
  const bool is_purged =
      record->err == RD_KAFKA_RESP_ERR__PURGE_QUEUE || record->err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
  if (is_purged) return;
  if (record->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    sender.note_refusal(*record);
  } else if (record->offset >= end) {
    end = record->offset + 1;
  } else if (record->offset >= 0 && !sender.refusal) {
    sender.refusal = Error{Remedy::retry, fmt::format("the topic {} has lost records that it had taken",
                                                      rd_kafka_topic_name(record->rkt))};
  }
}

void Producer::await(const std::function<bool()>& is_done, std::chrono::milliseconds max_silence) {
  auto heard = Clock::now();
  for (auto delivered = client_.delivered; !client_.refusal && !is_done();) {
    rd_kafka_poll(client_.get(), 5);
    if (std::exchange(delivered, client_.delivered) != client_.delivered) {
      heard = Clock::now();
      liveness::note_progress();
    }
    if (Clock::now() - heard > max_silence) fail(client_.failure("write", RD_KAFKA_RESP_ERR__TIMED_OUT));
  }
  if (client_.refusal) fail(*client_.refusal);
}

void Producer::flush(std::chrono::milliseconds max_silence) {
  await([&] { return rd_kafka_flush(client_.get(), 50) == RD_KAFKA_RESP_ERR_NO_ERROR; }, max_silence);
}

void Producer::commit() {
  flush();
  const KafkaError error{rd_kafka_commit_transaction(client_.get(), milliseconds(response_timeout))};
  if (error) fail(client_.transaction_failure("commit", error));
  open_since_.reset();
}

// After a record that was refused or purged, librdkafka's sequence numbers no longer follow on.
bool Producer::abort() {
  constexpr auto patience = 2s;
  const bool is_flushed =
      !client_.refusal && rd_kafka_flush(client_.get(), milliseconds(patience)) == RD_KAFKA_RESP_ERR_NO_ERROR;
  if (!is_flushed || client_.refusal) return false;
  if (KafkaError{rd_kafka_abort_transaction(client_.get(), milliseconds(patience))}) return false;
  open_since_.reset();
  return true;
}

// The first record that was refused is the cause of whatever fails after it.
void Producer::fail(const Error& error) {
  auto& cause = client_.refusal ? *client_.refusal : client_.refusal.emplace(error);
  const auto timeout = transaction_timeout(client_.options());
  if (cause.remedy() == Remedy::retry && open_since_ && Clock::now() - *open_since_ > timeout) {
    cause = {Remedy::intervene,
             fmt::format("a transaction took more than the {} ms that Kafka gives it", timeout.count()),
             "raise transaction.timeout.ms in sink.properties, and the brokers' transaction.max.timeout.ms"};
  }
  throw Error{cause};
}

}  // namespace logwake::kafka
