#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include <librdkafka/rdkafka.h>

#include "base/error.h"
#include "base/owned_handle.h"
#include "connectors/kit/password.h"
#include "model/message.h"

namespace logwake::kafka {

inline constexpr std::string_view description_header = "logwake.table";

// A truncate goes to every partition, with one number in this header. A later one has a greater number.
inline constexpr std::string_view barrier_header = "logwake.barrier";

// As the Java client would choose. Records with no key all go to the first, which keeps their order.
std::size_t partition_for(const Message& message, std::size_t partitions);

using Properties = std::map<std::string, std::string>;

struct Options {
  std::string side;  // "source" or "sink", for messages.
  std::string brokers;
  Properties properties;  // Of librdkafka.
  std::string prefix;     // Of each table's topic.
  Password password;      // In place of sasl.password.
};

// Throws unless the user may give this property this value.
void require_settable(const std::string& name, const std::string& value);

inline void free_text(char* text) { rd_kafka_mem_free(nullptr, text); }

using KafkaText = Owned<char, free_text>;
using TopicHandle = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using KafkaError = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

// How long Kafka may give no sign of life before that counts as a fault.
inline constexpr std::chrono::seconds response_timeout{12};

// The property with which a client that lives long gives up a silent connection, and opens another.
inline constexpr std::pair silence_limit{"socket.timeout.ms", "10000"};

int milliseconds(std::chrono::milliseconds time);

// One handle of librdkafka. The user's properties come after `defaults`.
class Client {
 public:
  Client(rd_kafka_type_t type, const Options& options, const Properties& defaults,
         const std::function<void(rd_kafka_conf_t*)>& add_callbacks = {});

  const Options& options() const { return options_; }
  rd_kafka_t* get() const { return handle_.get(); }

  // Learns of the brokers, and of the topic's leaders. Asked to act before that, librdkafka waits half a
  // second. Returns whether a broker answered in time.
  bool warm_up(rd_kafka_topic_t* topic = nullptr) const;

  // For a client that lives long, after a failure: the password may have been replaced.
  void renew_password() const;

  TopicHandle topic(const std::string& name) const;

  // How often it has found every broker down. Only a poll of the handle brings this up to date.
  int outages() const { return outages_; }

  // `action` reads as "could not ACTION". A time-out is told with what last went wrong with a connection.
  Error failure(std::string_view action, rd_kafka_resp_err_t code, std::string_view detail = {}) const;
  void check(std::string_view action, rd_kafka_resp_err_t code) const;
  void check(std::string_view action, const rd_kafka_error_t* error) const;
  void check(std::string_view action, KafkaError error) const { check(action, error.get()); }

 private:
  static void on_error(rd_kafka_t* handle, int code, const char* reason, void* self);

  Options options_;
  std::atomic<int> outages_ = 0;
  mutable std::mutex mutex_;
  std::string connection_fault_;
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
};

}  // namespace logwake::kafka
