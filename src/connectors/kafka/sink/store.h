#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "connectors/kafka/admin.h"
#include "connectors/kafka/consumer.h"
#include "connectors/kafka/sink/producer.h"
#include "model/progress.h"
#include "model/source_table.h"

namespace logwake::kafka {

// A table's topic, as of a commit.
struct TopicState {
  std::string table;
  std::string id;
  bool compacts = false;
  Offsets starts;  // No record before these counts, as its last truncate ends here.
  Offsets ends;    // One for each partition that it had at first. Later ones stay empty, or keys would move.
  std::int64_t records = 0;
  std::int64_t last_barrier = 0;
  std::string space;  // Of the table, since "a.b" with "c" reads like "a" with "b.c". Empty if not known.

  bool is_of(const TableName& name) const {
    return table == name.text() && (space.empty() || space == name.space);
  }
  std::string text() const;
};

// A pipeline's progress: a compacted topic of one partition, with a record for each of these keys.
//
//   sink          the format version, the prefix of its topics, and how many keys there are besides requests
//   owner         the process that may commit
//   presence      when that process last said that it runs; written outside transactions
//   topic/NAME    see `TopicState`
//   entry/KEY     the engine's; requests are written outside transactions
class Store {
 public:
  static constexpr auto sink_key = "sink";
  static constexpr auto owner_key = "owner";
  static constexpr auto heartbeat_key = "presence";
  static constexpr auto topic_prefix = "topic/";
  static constexpr auto entry_prefix = "entry/";

  struct View {
    Entries records;
    WallTime owner_seen;

    std::string value(const std::string& key) const { return records.contains(key) ? records.at(key) : ""; }
    std::optional<TopicState> topic_state(const std::string& topic) const;
  };

  Store(Admin& admin, const std::string& pipeline);

  // The topic's name is also the transactional id.
  const std::string& topic() const { return topic_; }
  void create();

  // Changes when the topic is replaced or loses records. Known after `create`.
  const std::string& identity() const { return identity_; }

  // What is committed now, in whole transactions. Any thread may ask.
  View read();
  StoredProgress progress();
  std::optional<TopicState> topic_state(const std::string& topic);
  Entries next_request();

  // From here on the store reads only requests, as it makes every other change itself.
  void become_owner() { is_owner_ = true; }

  // Commits these changes, and whatever else the producer has sent since its transaction began.
  void commit(Producer& producer, EntryChanges records);

  // Throws if the pipeline's topics have another prefix than the options give.
  void require_prefix();

 private:
  // Adds the sink's record to a commit that needs one: the owner's first, or one that adds or removes keys.
  void add_sink_record(EntryChanges& records);

  void catch_up();
  void take(const Record& record);

  // Throws if the topic's start has been removed, along with keys that have no later record.
  void require_complete(const View& view);

  Admin& admin_;
  std::string topic_;
  std::string identity_;
  std::mutex mutex_;
  bool is_owner_ = false;
  std::unique_ptr<Consumer> consumer_;
  std::optional<Record> ahead_;
  std::int64_t position_ = 0;
  View view_;
};

Error lost_progress(const std::string& store);

// Writes the heartbeat to the store's topic, outside any transaction.
std::jthread start_store_heartbeat(const Options& options, const std::string& topic,
                                   const std::string& process);

}  // namespace logwake::kafka
