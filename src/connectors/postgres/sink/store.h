#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/sink/session.h"
#include "model/progress.h"
#include "model/source_table.h"

namespace logwake::postgres {

inline constexpr auto store_schema = "_logwake";

// One pipeline's rows in the schema `_logwake`: its owner, its progress and the tables that are its own.
//
// Every commit moves the pipeline's version on by one, and a recovery by a great many. A commit requires a
// version that counts every commit which this process has seen succeed, and no later recovery. So a
// transaction from before a recovery cannot commit, whether it is another process's or a lost one of our own,
// and nor can one on a server that has lost a commit. The server checks this, so a commit is one round trip.
class Store {
 public:
  explicit Store(std::string pipeline) : pipeline_{std::move(pipeline)} {}

  const std::string& pipeline() const { return pipeline_; }
  static bool exists(Connection& connection);

  StoredProgress read(Connection& connection) const;
  StoredProgress recover(Connection& connection, const PipelineClaim& claim);
  bool forget(Connection& connection) const;

  std::vector<Statement> begin(Session& session) const;

  // `run` sends the statements that store the progress and commit, and returns their error.
  void commit(const EntryChanges& progress,
              const std::function<std::optional<ServerError>(std::span<const Statement>)>& run);

  // Gives one value, which is empty if there is no such entry.
  Statement entry(const std::string& key) const;
  void request(Connection& connection, const std::string& key, const std::string& value) const;
  Entries next_request(Connection& connection) const;

  static std::optional<std::string> owner_of(Connection& connection, const TableName& table);

  static std::map<TableName, std::string> owners(Connection& connection);

  // Takes the table unless it has an owner, and returns the owner.
  Statement own(const TableName& table) const;
  static void disown(Connection& connection, const TableName& table);

 private:
  std::string pipeline_;
  std::string process_;
  std::atomic<std::int64_t> version_ = 0;
};

}  // namespace logwake::postgres
