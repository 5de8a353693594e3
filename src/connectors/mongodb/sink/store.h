#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "connectors/mongodb/client.h"
#include "connectors/mongodb/sink/write_commands.h"
#include "model/progress.h"
#include "model/source_table.h"

namespace logwake::mongodb {

// What is stored of a collection that a pipeline writes.
struct CollectionRecord {
  std::string pipeline;  // Empty if there is none.
  std::string uuid;      // Empty until the collection has been prepared.
  bool is_made_here = false;
  std::set<std::string> indexes;  // The indexes that the pipeline has made.
  std::set<std::string> options;  // The options that the pipeline has set.
};

using CollectionRecords = std::map<TableName, CollectionRecord>;

// One pipeline's own documents, in collections of the target that start with `_logwake.`:
//
//   pipelines   its owner, and an epoch that rises with each recovery
//   sessions    one for each connection that writes
//   progress    its entries and requests
//   tables      a `CollectionRecord` for each collection
//   spool       the parts of commits that are too large for one transaction
//
// Transactions that all changed one document could not run side by side. So each changes that of its own
// session. A writer adds it and then checks the epoch, and recovery raises the epoch and then removes them:
// either the writer sees that it is replaced, or its next transaction finds no document.
class Store {
 public:
  Store(Client& client, std::string pipeline);

  Client& client() const { return *client_; }
  const std::string& pipeline() const { return pipeline_; }
  const std::string& database() const { return database_; }
  std::int64_t epoch() const { return epoch_; }

  StoredProgress read() const;

  // Once this returns, no earlier transaction can commit.
  void take_over(const PipelineClaim& claim);
  bool forget();

  // Runs `work` in a transaction, which commits only if this process has not been replaced.
  void fenced(const std::function<void(Connection&)>& work);
  // Throws if this process has been replaced. For commands that no transaction can hold.
  void require_ownership() {
    fenced([](Connection& /*connection*/) {});
  }

  void put(Connection& connection, const EntryChanges& progress) const;

  // Records the collections as the pipeline's, with nothing known of them yet.
  void own(Connection& connection, std::span<const TableName> tables) const;
  CollectionRecords records_of(std::span<const TableName> tables) const;
  CollectionRecord record_of(const TableName& table) const { return records_of({&table, 1}).at(table); }
  void save_records(Connection& connection, const CollectionRecords& records) const;
  void save_record(const TableName& table, const CollectionRecord& record);

  void request(const std::string& key, const std::string& value) const;
  Entries next_request() const;

  // The filter that finds one of the pipeline's progress entries.
  bson::Builder entry(std::string_view key) const;

  // These run on the store's own collections, outside a transaction.
  std::vector<bson::Builder> find(std::string_view collection, const bson::Builder& filter,
                                  const bson::Builder& options = {}) const;
  Reply write(bson::Builder command) const;

 private:
  void create_collections() const;
  void end_sessions(std::int64_t before_epoch) const;
  void register_session(Connection& connection);
  void write_heartbeat(bool present) const;
  bson::Builder ownership_filter() const;

  Client* client_;
  std::string pipeline_;
  std::string database_;
  std::int64_t epoch_ = 0;
  // New at each recovery, since a pipeline that is dropped and started again repeats epochs.
  std::string writer_;
  std::mutex mutex_;
  std::set<std::string> registered_sessions_;
  std::jthread heartbeat_;
};

namespace stored {
inline constexpr std::string_view pipelines = "_logwake.pipelines";
inline constexpr std::string_view sessions = "_logwake.sessions";
inline constexpr std::string_view progress = "_logwake.progress";
inline constexpr std::string_view tables = "_logwake.tables";
inline constexpr std::string_view spool = "_logwake.spool";
}  // namespace stored

}  // namespace logwake::mongodb
