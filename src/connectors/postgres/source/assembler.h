#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "connectors/kit/raw_log.h"
#include "connectors/postgres/source/inheritance_hierarchy.h"
#include "connectors/postgres/source/pgoutput.h"
#include "connectors/postgres/source/position.h"
#include "connectors/postgres/source/source_column_type.h"
#include "model/source.h"

namespace logwake::postgres {

// What the catalog says now of the types and tables that the log names.
struct CatalogLookup {
  std::function<SourceColumnType(std::uint32_t type, std::int32_t modifier)> type;

  // See symbols.h.
  std::function<std::optional<std::uint32_t>(std::uint32_t type, const std::string& label,
                                             std::uint32_t transaction)>
      later_rename;

  const Hierarchies* hierarchies = nullptr;
  std::function<void(const std::string& parent_id)> refresh_hierarchy;
};

// What one transaction inserted into a partitioned table, from when the log named a partition of it.
struct PartitionWrites {
  std::uint32_t table = 0;
  pgoutput::Begin begin{};
  std::int64_t inserts = 0;
  std::map<std::uint32_t, std::int64_t> inserts_before;  // By partition: the count when it was first named.
};

// Turns pgoutput's messages into log batches. No I/O.
//
// The server sends each transaction whole, after its commit, and in the order of the commits. So a position
// is always a commit's, and never a row's.
class Assembler {
 public:
  Assembler(WalPosition from, CatalogLookup catalog);

  void add(const pgoutput::Message& message);

  // The messages will start again from `reached`. Those that were added already are left out.
  void rewind() { to_skip_ = seen_; }

  Lsn reached() const { return reached_.lsn; }
  bool inside_transaction() const { return begin_.has_value(); }
  std::size_t bytes() const { return bytes_; }
  bool has_progress() const { return bytes_ > 0 || reached_.lsn > handed_over_; }

  // The transactions with changes in the next log batch.
  const std::vector<std::uint32_t>& transactions() const { return transactions_; }

  // Asks whether rows were lost unlogged, for the transactions that commit in the next log batch, and has
  // those tables resynced. False if `has_lost_rows` cannot tell yet.
  bool check_partitions(const std::function<std::optional<bool>(const PartitionWrites&)>& has_lost_rows);

  LogBatch finish();

 private:
  using Columns = std::shared_ptr<const std::vector<Column>>;

  // The changes that are gathered for one table.
  struct Output {
    BatchBuilder batch{{}};
    Columns columns;
    LoggedSchema logged_schema;  // Gets its columns when the batch is closed.
    std::optional<Lsn> resync_asked_at;
  };

  // Takes a relation's changes to its own table, or to one that it inherits from.
  struct Route {
    Output* output = nullptr;
    Columns columns;
    Hierarchies::Pointer hierarchy;         // Null where the rows go on as they are.
    std::vector<std::size_t> column_order;  // As in `ParentColumns`.
    std::string part;                       // The partition's or child's id, until its first change.
  };

  struct Relation {
    SourceTable source;
    std::uint32_t id = 0;
    Columns columns;
    std::vector<pgoutput::Attribute> attributes;  // Without their names.
    std::vector<SourceColumnType> types;
    bool has_symbols = false;
    std::uint64_t types_log_batch = 0;
    std::vector<Route> routes;
    std::uint64_t routes_version = 0;
  };

  struct Symbol {
    std::string key;
    std::optional<std::uint32_t> renamed_by;  // A transaction that the log has yet to pass.
  };

  void on(const pgoutput::Keepalive& keepalive);
  void on(const pgoutput::Begin& begin);
  void on(const pgoutput::Commit& commit);
  void on(const pgoutput::Relation& described);
  void on(const pgoutput::Row& row);
  void on(const pgoutput::Truncate& truncate);
  void on(const pgoutput::Ignored& /*ignored*/) {}

  bool is_new();
  const pgoutput::Begin& open_transaction() const;
  Relation& relation(std::uint32_t id);
  std::vector<Route>& routes_of(Relation& relation);
  Output& output_of(const SourceTable& table);
  void enter_partition(std::uint32_t table, std::uint32_t partition, Route& route);
  std::string_view convert(pgoutput::Values values, const Relation& relation, bool only_key,
                           ByteBuffer& tuple);
  void add_to_parent(Route& route, Relation& relation, Change change,
                     const std::optional<pgoutput::Values>& values);
  void add_to_route(Route& route, Relation& relation, Change& change,
                    const std::optional<pgoutput::Values>& values);
  void note_symbols(Relation& relation, pgoutput::Values values, const Route& route);
  void note_symbol(const TextFormat& format, std::string_view text, Output& output);
  void ask_for_resync(const SourceTable& table, const pgoutput::Begin& transaction,
                      const std::optional<Error>& fault = {});
  void use_columns(Output& output, const Columns& columns);
  void append(Output& output, Change& change, const pgoutput::Begin& transaction, std::string_view position);
  void close_batch(Output& output);

  WalPosition reached_;
  Lsn handed_over_;
  CatalogLookup catalog_;
  absl::node_hash_map<std::uint32_t, Relation> relations_;
  absl::node_hash_map<std::string, Output> outputs_;  // By table id.
  std::optional<std::uint32_t> just_described_;
  absl::flat_hash_map<std::uint32_t, absl::flat_hash_map<std::string, Symbol>> symbols_;  // By type and text.

  std::optional<pgoutput::Begin> begin_;
  std::string position_;
  std::uint64_t seen_ = 0;  // Changes of the open transaction.
  std::uint64_t to_skip_ = 0;
  std::map<std::uint32_t, PartitionWrites> open_writes_;  // By table.
  std::vector<PartitionWrites> committed_writes_;

  LogBatch log_batch_;
  std::uint64_t log_batches_ = 1;
  std::vector<Output*> with_batches_;
  std::vector<std::uint32_t> transactions_;
  std::size_t bytes_ = 0;
  ByteBuffer old_tuple_;
  ByteBuffer new_tuple_;
  std::string scratch_;
};

}  // namespace logwake::postgres
