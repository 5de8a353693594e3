#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "connectors/postgres/sink/write_statements.h"
#include "model/sink.h"

namespace logwake::postgres {

// What one transaction's writes leave for the next ones.
struct WriteHistory {
  SinkTableCache tables;
  std::atomic<int> merges_due = 0;  // So many appends are made as merges, as one has found its key taken.
  std::mutex mutex;                 // For the next.
  std::set<TableName> unindexable;  // The server has refused them a row index.
};

// Sends a transaction's writes in sets, without waiting for each, so that a commit of any number of tables
// takes one round trip.
//
// Each set has a savepoint, and is kept until the server has taken it. If a write fails, its set and those
// after it are undone, and sent again once the cause is dealt with. An error names its table.
class WriteQueue {
 public:
  // `opening` begins the transaction.
  WriteQueue(Session& session, WriteHistory& history, std::span<const Statement> opening);

  void write(const SinkSchema& schema, const Rows& rows, ExpectedKeys expect);
  void add(const SinkSchema& schema, WriteAction action, const Rows& rows);

  // Returns once every write is made. Only then may anything else use the session.
  void finish();

  // The same, with statements that follow the writes in the same round trip. Returns their error.
  std::optional<ServerError> finish_with(std::span<const Statement> statements);

  // For a table that this transaction alters, after `finish`.
  void forget(const TableName& table);

 private:
  struct Target {
    std::shared_ptr<const SinkSchema> schema;
    std::shared_ptr<const SinkTable> table;  // Null until the catalog is read.
    bool is_current = false;                 // It was read or checked in this transaction.
    bool was_indexed = false;                // Or that was tried.
  };

  struct Write {
    Target* target;
    WriteAction action;
    Rows rows;
    std::size_t end = 0;  // Of its statements, among those of its set.

    bool appends_keys() const {
      return action == WriteAction::append && std::ranges::any_of(target->schema->columns, &Column::key);
    }
  };

  struct Set {
    std::vector<Write> writes;
    std::vector<Target*> checked;  // Their stamps are checked after the writes, whose locks keep them so.
    bool is_copy = false;
  };

  void send_waiting();
  void send_set();
  void send_copy();
  Set take_waiting(std::size_t count);
  bool is_for_copy(const Write& write) const;
  bool wants_index(const Write& write) const;
  void read_tables();
  void create_index(Target& target);

  // False if the set has failed. All that was under way is then waiting again.
  bool await_oldest();
  void undo_sent();
  void handle_failure(const Set& set, std::size_t failed, const ServerError& error);
  Error explain(std::span<const Write> earlier, const Write& write, const ServerError& error);

  Session& session_;
  WriteHistory& history_;
  std::map<TableName, Target> targets_;
  std::deque<Write> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::deque<Set> sent_;
  int lock_waits_ = 0;
};

}  // namespace logwake::postgres
