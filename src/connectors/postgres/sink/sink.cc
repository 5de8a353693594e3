#include "connectors/postgres/sink/sink.h"

#include <map>
#include <ranges>

#include "base/pool.h"
#include "connectors/postgres/column_types.h"
#include "connectors/postgres/sink/catalog.h"
#include "connectors/postgres/sink/check.h"
#include "connectors/postgres/sink/claim.h"
#include "connectors/postgres/sink/ddl.h"
#include "connectors/postgres/sink/heartbeat.h"
#include "connectors/postgres/sink/reader.h"
#include "connectors/postgres/sink/store.h"
#include "connectors/postgres/sink/table_lock.h"
#include "connectors/postgres/sink/write_queue.h"
#include "encoders/encoding_list.h"
#include "model/heartbeat.h"

namespace logwake::postgres {
namespace {

SinkLimits postgres_limits() {
  return {.system = system_name,
          .name_bytes = 63,
          .reserved_columns = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"},
          .reserved_space_prefixes = {"pg_"},
          .key_bytes = 2000,  // A B-tree entry holds 2,704.
          .row_bytes = 7600,  // A page holds 8,160, padding included.
          .inline_bytes = 24,
          .pointer_bytes = 18,
          .earliest_instant = -210'866'803'200'000'000,  // 24 November 4714 BC.
          .normalizes_json = true};
}

class PostgresTransaction final : public Transaction,
                                  public TableClaimer,
                                  public RowRemover,
                                  public RowPatcher,
                                  public TableAlterer,
                                  public TableRenamer,
                                  public BackgroundTransaction {
 public:
  PostgresTransaction(Pool<Session>::Lease session, Store& store, WriteHistory& history)
      : session_{std::move(session)}, store_{store}, writes_{*session_, history, store.begin(*session_)} {}

  std::optional<std::vector<Column>> claim(const SinkSchema& schema, bool may_adopt,
                                           std::span<const Column> known) override {
    auto adopted = may_adopt ? adopt_if_filled(session(), store_, schema.table, known) : std::nullopt;
    if (!adopted) claims_[schema.table] = schema;
    return adopted;
  }

  void alter(const SinkSchema& before, const SinkSchema& after) override {
    on_table(session(), after.table, [&] { alter_table(*session_, before, after); });
    writes_.forget(after.table);
  }

  bool rename(const TableName& from, const TableName& to) override {
    // Views would follow the table, and not the name that their readers mean.
    if (has_views(session(), from) || from.space != to.space || relation_kind(*session_, to) ||
        session_->query(store_.own(to)).text() != store_.pipeline())
      return false;
    rename_table(*session_, from, to);
    Store::disown(*session_, from);
    for (const auto& table : {from, to}) writes_.forget(table);
    return true;
  }

  void write(const SinkSchema& schema, const Rows& rows, ExpectedKeys expect) override {
    writes().write(schema, rows, expect);
  }

  void patch(const SinkSchema& schema, const Rows& rows) override {
    writes().add(schema, WriteAction::patch, rows);
  }

  void remove(const SinkSchema& schema, const Rows& keys) override {
    if (keys.size() > 0) writes().add(schema, WriteAction::remove, keys);
  }

  void remove_all(const TableName& table, Readers readers) override {
    on_table(session(), table, [&] {
      if (const auto problem = interfering_triggers(*session_, table)) throw Error{*problem};
      empty_table(*session_, table, readers);
    });
  }

  void await_writes() override { writes().finish(); }
  void interrupt() override { session_->cut(); }

  void commit(const EntryChanges& progress) override {
    store_.commit(progress, std::bind_front(&WriteQueue::finish_with, &writes()));
  }

 private:
  // The queue, once the tables that were claimed are there.
  WriteQueue& writes() {
    if (claims_.empty()) return writes_;
    writes_.finish();
    for (const auto& table : claims_ | std::views::keys) writes_.forget(table);
    claim_tables(*session_, store_, std::exchange(claims_, {}));
    return writes_;
  }

  // The session, once it is ready for the next statement.
  Session& session() {
    writes().finish();
    return *session_;
  }

  // The pool closes a session that is still in a transaction, which rolls it back.
  Pool<Session>::Lease session_;
  Store& store_;
  WriteQueue writes_;
  std::map<TableName, SinkSchema> claims_;  // They are made together.
};

class PostgresSink final : public Sink,
                           public StoredTables,
                           public BulkInspector,
                           public ColumnLister,
                           public BackgroundWriter,
                           public InstanceIdentity {
 public:
  PostgresSink(const Login& login, const std::string& pipeline)
      : Sink{table_encoding(postgres_limits())},
        store_{pipeline},
        sessions_{[login, group = ConnectionGroup{}] { return std::make_unique<Session>(login, group); }} {}

  std::vector<Error> check(std::span<const TargetTable> targets) override {
    return check_sink(*sessions_.lease(), store_.pipeline(), targets);
  }

  StoredProgress progress() override { return store_.read(*sessions_.lease()); }

  StoredProgress recover(const PipelineClaim& claim) override {
    auto stored = store_.recover(*sessions_.lease(), claim);
    const bool is_pooled = sessions_.lease()->is_pooled();
    heartbeat_ =
        start_heartbeat([this, process = claim.process, is_pooled, count = 0](bool is_running) mutable {
          if (is_running) send_heartbeat(*sessions_.lease(), store_.pipeline(), process, ++count);
          if (!is_running && is_pooled) end_heartbeat(*sessions_.lease(), store_.pipeline(), process);
        });
    return stored;
  }

  std::unique_ptr<Transaction> begin() override {
    return std::make_unique<PostgresTransaction>(sessions_.lease(), store_, history_);
  }

  std::string instance() override { return instance_of(*sessions_.lease()); }

  SinkTableState inspect(const TableName& table) override {
    const auto session = sessions_.lease();
    return on_table(*session, table, [&] { return table_state(*session, table); });
  }

  std::map<TableName, SinkTableState> inspect_all(std::span<const TableName> tables) override {
    return table_states(*sessions_.lease(), tables);
  }

  // A table's columns commit with the progress, so none of Logwake's own can be left behind.
  std::vector<StoredColumn> columns(const TableName& table) override {
    const auto session = sessions_.lease();
    std::vector<StoredColumn> columns;
    if (!relation_kind(*session, table)) return columns;
    for (const auto& [name, type] : read_table_facts(*session, table).types)
      columns.push_back({.name = name});
    return columns;
  }

  RowCount count(const TableName& table, std::span<const Column> columns) override {
    const auto session = sessions_.lease();
    return on_table(*session, table, [&] { return count_rows(*session, table, columns); });
  }

  Page read(const SinkSchema& schema, const std::string& after, const Subset* subset) override {
    const auto session = sessions_.lease();
    return on_table(*session, schema.table,
                    [&] { return read_page(*session, store_, schema, after, subset); });
  }

  void request(const std::string& key, const std::string& value) override {
    store_.request(*sessions_.lease(), key, value);
  }

  Entries next_request() override { return store_.next_request(*sessions_.lease()); }

  bool forget() override { return store_.forget(*sessions_.lease()); }

 private:
  Store store_;
  Pool<Session> sessions_;
  WriteHistory history_;
  std::jthread heartbeat_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(const Login& login, const std::string& pipeline) {
  std::ignore = database_of(login.url);
  return std::make_unique<PostgresSink>(login, pipeline);
}

}  // namespace logwake::postgres
