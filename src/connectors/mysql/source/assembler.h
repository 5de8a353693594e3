#pragma once

#include <optional>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "connectors/kit/raw_log.h"
#include "connectors/mysql/binlog/rows.h"
#include "connectors/mysql/binlog/transaction_tracker.h"
#include "connectors/mysql/source/binlog_lookups.h"
#include "connectors/mysql/source/cascades.h"

namespace logwake::mysql {

// Turns committed transactions into log batches. Each row is decoded by the table map that came with it.
class Assembler {
 public:
  explicit Assembler(BinlogLookups lookups) : lookups_{std::move(lookups)} {}
  Assembler(const Assembler&) = delete;
  Assembler& operator=(const Assembler&) = delete;

  void start(CommittedTransaction transaction) { transaction_ = std::move(transaction); }
  // Decodes until the transaction is done, or the log batch has this many bytes.
  void work(std::size_t bytes);

  bool inside_transaction() const { return transaction_.has_value(); }
  std::size_t bytes() const { return bytes_; }
  LogBatch finish();

 private:
  struct Table {
    TableName name;  // As it is logged.
    bool is_wanted = false;
    std::string description;
    bool is_described = false;  // The next two follow from `description`.
    std::vector<LoggedColumn> columns;
    std::shared_ptr<const LoggedSchema> logged_schema;
    BatchBuilder batch{{}};

    TableMap map() const { return {.database = name.space, .name = name.name, .description = description}; }
  };

  void add_map(const Event& event);
  void identify(Table& table);
  void describe(Table& table);
  void append_rows(Table& table, const Event& event, const CommittedTransaction& transaction);
  void add_fault(const Table& table, const Error& fault, const CommittedTransaction& transaction);
  void add_rows(const Event& event, const CommittedTransaction& transaction);
  void add_statement(const Event& event, const CommittedTransaction& transaction);
  void add_cascaded(const std::set<TableName>& children, const CommittedTransaction& transaction);
  void add_alterations(std::vector<DdlEvent> alterations, const CommittedTransaction& transaction);
  void close_batches();

  BinlogLookups lookups_;
  UnloggedCascades cascades_{lookups_};
  std::set<TableName> cascaded_;  // In this transaction.
  std::optional<CommittedTransaction> transaction_;
  absl::node_hash_map<std::string, Table> tables_;     // By the bytes of their names.
  absl::flat_hash_map<std::uint64_t, Table*> mapped_;  // By their ids in this transaction.
  std::vector<Table*> with_batches_;
  RowsReader rows_;
  LogBatch log_batch_;
  std::size_t bytes_ = 0;
};

}  // namespace logwake::mysql
