#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "connectors/kafka/admin.h"
#include "connectors/kafka/consumer.h"

namespace logwake::kafka {

// A `Consumer` that keeps each key's records in order, even if the key has moved to another partition.
//
// Debezium's keys move when a topic gains partitions, so its records are merged by their timestamps. The
// oldest is handed over once every other partition has shown a later one, or has been read as far as it went
// after that record came. Logwake's own keys never move, so a record of its own waits only for Debezium's.
class OrderedConsumer {
 public:
  OrderedConsumer(Admin& admin, TopicInfo topic, FetchMode mode);

  void start(std::size_t partition, std::int64_t offset);
  void stop(std::size_t partition);
  std::optional<Record> next(std::chrono::milliseconds wait);
  Error timeout_error() const { return consumer_.timeout_error(); }

 private:
  struct Held {
    Record record;
    std::int64_t time = 0;    // The end of a partition has the least.
    std::size_t arrival = 0;  // `arrived_bytes_` with this record.
  };

  struct Partition {
    bool is_started = false;
    bool is_paused = false;  // Has used its share of memory, until all of that is handed over.
    std::deque<Held> held;
    std::size_t bytes = 0;
    std::int64_t next_offset = 0;
    std::int64_t last_time = 0;
    std::int64_t last_moved = -1;  // The offset of the last record whose key now belongs elsewhere.
  };

  void hold(Record record);
  std::optional<std::size_t> oldest() const;
  bool is_next(std::size_t partition) const;
  Record take_held(std::size_t partition);

  Admin& admin_;
  TopicInfo topic_;
  Consumer consumer_;
  std::vector<Partition> partitions_;
  std::size_t arrived_bytes_ = 0;
  Offsets ends_;
  std::size_t ends_cover_ = 0;  // `arrived_bytes_` when `ends_` was asked for.
  bool follows_own_ = false;    // The last record that was handed over is Logwake's.
};

}  // namespace logwake::kafka
