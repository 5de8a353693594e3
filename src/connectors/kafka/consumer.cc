#include "connectors/kafka/consumer.h"

#include <exception>
#include <utility>

#include "base/liveness.h"

namespace logwake::kafka {
namespace {

std::string_view view_of(const void* bytes, std::size_t size) {
  return {static_cast<const char*>(bytes), size};
}

Message message_in(const rd_kafka_message_t& record) {
  Message message{.role = record.payload == nullptr ? Message::Role::tombstone : Message::Role::row,
                  .value = view_of(record.payload, record.len)};
  if (record.key != nullptr) message.key = view_of(record.key, record.key_len);
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&record, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return message;
  const char* name = nullptr;
  const void* bytes = nullptr;
  std::size_t size = 0;
  for (std::size_t i = 0;
       rd_kafka_header_get_all(headers, i, &name, &bytes, &size) == RD_KAFKA_RESP_ERR_NO_ERROR; ++i) {
    const auto value = view_of(bytes, size);
    if (name == barrier_header) message.role = Message::Role::truncate;
    if (name == description_header) {
      message.description = value;
    } else if (!value.contains('\0')) {
      message.headers.emplace_back(name, value);
    }
  }
  return message;
}

}  // namespace

Consumer::Consumer(ConsumerPool& pool, const TopicInfo& topic, FetchMode mode)
    : action_{"read the topic " + topic.name},
      pool_{pool},
      member_{pool.take(mode, topic)},
      queue_{rd_kafka_queue_new(client().get())},
      topic_{client().topic(topic.name)} {
  if (member_->topics.try_emplace(topic.name, topic).second) client().warm_up(topic_.get());
}

// After a fault the next reader starts afresh, as the client may know less than a new one would.
Consumer::~Consumer() {
  while (!started_.empty()) stop(*started_.begin());
  topic_.reset();
  queue_.reset();
  if (!has_failed_ && std::uncaught_exceptions() == 0) pool_.put_back(std::move(member_));
}

void Consumer::start(std::size_t partition, std::int64_t offset) {
  if (rd_kafka_consume_start_queue(topic_.get(), static_cast<std::int32_t>(partition), offset,
                                   queue_.get()) != 0)
    throw client().failure(action_, rd_kafka_last_error());
  started_.insert(partition);
}

void Consumer::stop(std::size_t partition) {
  if (started_.erase(partition) > 0)
    rd_kafka_consume_stop(topic_.get(), static_cast<std::int32_t>(partition));
}

std::optional<Record> Consumer::next(std::chrono::milliseconds wait) {
  Record record{.handle{rd_kafka_consume_queue(queue_.get(), milliseconds(wait))}};
  if (!record.handle) {
    rd_kafka_poll(client().get(), 0);
    return std::nullopt;
  }
  const auto code = record.handle->err;
  has_failed_ = has_failed_ || (code != RD_KAFKA_RESP_ERR_NO_ERROR && !record.is_end());
  if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || code == RD_KAFKA_RESP_ERR__LOG_TRUNCATION)
    throw OutOfRange{rd_kafka_topic_name(topic_.get())};
  if (record.is_end()) return record;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
    throw client().failure(action_, code, rd_kafka_message_errstr(record.handle.get()));
  liveness::note_progress();
  record.message = message_in(*record.handle);
  return record;
}

}  // namespace logwake::kafka
