#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "connectors/kafka/consumer_pool.h"

namespace logwake::kafka {

// A record, or word that its partition has no more for now. A record must not outlive its consumer.
struct Record {
  Owned<rd_kafka_message_t, rd_kafka_message_destroy> handle;
  Message message;

  bool is_end() const { return handle->err == RD_KAFKA_RESP_ERR__PARTITION_EOF; }
  std::size_t partition() const { return static_cast<std::size_t>(handle->partition); }
  std::int64_t offset() const { return handle->offset; }
  std::int64_t time() const { return rd_kafka_message_timestamp(handle.get(), nullptr); }
  auto wall_time() const { return std::chrono::sys_time{std::chrono::milliseconds{time()}}; }
};

// A partition does not have the offset that was asked for.
struct OutOfRange : Error {
  explicit OutOfRange(const std::string& topic)
      : Error{Remedy::retry, "records of the topic " + topic + " went while it was read"} {}
};

// Reads one topic's partitions from given offsets. It is in no group, and stores nothing in Kafka.
class Consumer {
 public:
  Consumer(ConsumerPool& pool, const TopicInfo& topic, FetchMode mode);
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  ~Consumer();

  void start(std::size_t partition, std::int64_t offset);
  void stop(std::size_t partition);

  std::optional<Record> next(std::chrono::milliseconds wait);

  // For a reader that has waited for too long.
  Error timeout_error() const { return client().failure(action_, RD_KAFKA_RESP_ERR__TIMED_OUT); }

 private:
  const Client& client() const { return member_->client; }

  std::string action_;
  ConsumerPool& pool_;
  std::unique_ptr<ConsumerPool::Member> member_;
  Queue queue_;
  TopicHandle topic_;
  std::set<std::size_t> started_;
  bool has_failed_ = false;
};

}  // namespace logwake::kafka
