#pragma once

#include <map>
#include <optional>
#include <set>

#include "connectors/kafka/admin.h"
#include "connectors/kafka/ordered_consumer.h"

namespace logwake::kafka {

// Reads all partitions of a topic, and hands over each truncate once: after all that came before it in any
// partition, and before all that came after.
//
// A partition waits at its copy of a truncate until every other one waits too, or has been read as far as it
// went at that moment. The copies commit together, so such a partition has none.
class TopicReader {
 public:
  // With no `until` the reader never finishes.
  TopicReader(Admin& admin, TopicInfo topic, Offsets from, Offsets until = {},
              Isolation isolation = Isolation::committed);

  // A reader of all that is committed now.
  static TopicReader of_all(Admin& admin, const TopicInfo& topic) {
    const Bounds bounds = admin.bounds(topic);
    return {admin, topic, bounds.earliest, bounds.committed};
  }

  // Empty if nothing came in time.
  std::optional<Record> next(std::chrono::milliseconds wait);

  // Empty once the reader has finished. Throws if nothing comes for long.
  std::optional<Record> take();

  // Everything before these has been handed over.
  const Offsets& position() const { return position_; }

  // The partitions that had a copy of the last truncate.
  const std::set<std::size_t>& truncated() const { return truncated_; }

  Error timeout_error() const { return consumer_.timeout_error(); }

 private:
  bool has_finished(std::size_t partition) const {
    return !until_.empty() && position_[partition] >= until_[partition];
  }
  void move_to(std::size_t partition, std::int64_t offset);
  std::optional<Record> take_waiting();

  Admin& admin_;
  TopicInfo topic_;
  Offsets position_;
  Offsets until_;
  std::size_t unfinished_ = 0;
  OrderedConsumer consumer_;
  std::map<std::size_t, Record> waiting_;
  Offsets horizon_;
  std::set<std::size_t> truncated_;
};

}  // namespace logwake::kafka
