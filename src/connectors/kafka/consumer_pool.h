#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/clock.h"
#include "connectors/kafka/client.h"
#include "connectors/kafka/topic_info.h"

namespace logwake::kafka {

enum class Isolation : std::uint8_t { committed, uncommitted };

struct FetchMode {
  Isolation isolation = Isolation::committed;
  bool awaits_records = true;  // False if all that is to be read is there already.

  bool operator==(const FetchMode&) const = default;
};

// Lends librdkafka's consumers, each to one reader at a time. A new one takes six round trips to connect,
// which would be most of the time that a small topic takes. Any thread may use it.
class ConsumerPool {
 public:
  struct Member {
    Member(const Options& options, FetchMode fetch_mode);

    bool can_read(const TopicInfo& topic) const;

    FetchMode mode;
    Client client;
    std::map<std::string, TopicInfo> topics;  // Those that it has read, and whose leaders it knows.
    Clock::time_point opened = Clock::now();
    Clock::time_point returned;
  };

  explicit ConsumerPool(Options options);

  std::unique_ptr<Member> take(FetchMode mode, const TopicInfo& topic);
  void put_back(std::unique_ptr<Member> member);
  void close_stale();

 private:
  Options options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Member>> idle_;
};

}  // namespace logwake::kafka
