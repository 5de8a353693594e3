#include "connectors/mongodb/sink/sink.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/log.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/sink/catalog.h"
#include "connectors/mongodb/sink/check.h"
#include "connectors/mongodb/sink/indexes.h"
#include "connectors/mongodb/sink/reader.h"
#include "connectors/mongodb/sink/writer.h"
#include "encoders/encoding_list.h"
#include "model/sink_extensions.h"

namespace logwake::mongodb {
namespace {

constexpr std::size_t operation_bytes = 2 << 20;
constexpr std::size_t operation_documents = 10'000;
constexpr std::int64_t max_removed_at_once = 20'000;
constexpr std::size_t max_commit_bytes = 32 << 20;  // A larger commit goes through the spool.

SinkLimits document_limits() {
  return {.name_bytes = 160,
          .space_bytes = 63,
          .forbidden_characters = "$",
          .forbidden_in_spaces = "/\\. \"$",
          .reserved_space_prefixes = {"_logwake"},
          .reserved_spaces = {"admin", "local", "config"}};
}

// Renaming is not offered: no transaction can hold a rename, so a replaced process could still do it.
class MongoTransaction final : public Transaction,
                               public TableClaimer,
                               public TablePreparer,
                               public RowRemover {
 public:
  MongoTransaction(Store& store, Writer& writer) : store_{store}, writer_{writer} {}

  std::optional<std::vector<Column>> claim(const SinkSchema& schema, bool may_adopt,
                                           std::span<const Column> /*known*/) override {
    const TableName& table = schema.table;
    const bool adopts = may_adopt && SinkCollections{store_, table}.state(table) == SinkTableState::filled;
    if (adopts) adopted_.insert(table);
    pending_.taken.push_back(table);
    return adopts ? std::optional{std::vector<Column>{}} : std::nullopt;
  }

  void prepare(const TableName& table, const IndexSpec& spec) override {
    pending_.is_large = true;  // No transaction can hold a `create` or `drop`.
    hold({.kind = Operation::Kind::prepare,
          .table = table,
          .payload = spec.description.empty() ? std::string{bson::Document{}.bytes()} : spec.description});
  }

  void write(const SinkSchema& schema, const Rows& rows, ExpectedKeys expect) override {
    const auto kind = expect == ExpectedKeys::any_keys ? Operation::Kind::replace : Operation::Kind::insert;
    hold_all(kind, schema.table, rows, 1);
  }

  void remove(const SinkSchema& schema, const Rows& keys) override {
    const auto kind = schema.key().empty() ? Operation::Kind::remove_equal : Operation::Kind::remove;
    hold_all(kind, schema.table, keys, 0);
  }

  void remove_all(const TableName& table, Readers /*readers*/) override {
    pending_.is_large = pending_.is_large || store_.client().estimated_count(table) > max_removed_at_once;
    hold({.kind = Operation::Kind::empty, .table = table});
  }

  void commit(const EntryChanges& progress) override {
    const SinkCollections found{store_, pending_.taken};
    for (const auto& table : pending_.taken) {
      const TargetTable target{.table = table, .adopt = adopted_.contains(table)};
      if (const auto problem = for_table(table, [&] { return why_unwritable(store_, found, target, true); }))
        throw problem->about(table);
    }
    writer_.commit(pending_, progress);
  }

 private:
  void hold_all(Operation::Kind kind, const TableName& table, const Rows& rows, std::size_t column) {
    for (std::size_t row = 0; row < rows.size();) {
      bson::Builder documents;
      for (const auto end = std::min(rows.size(), row + operation_documents); row < end; ++row) {
        const auto document = std::get<std::string_view>(rows.at(row, column));
        if (document.size() > bson::max_document_bytes) {
          throw Error{Remedy::intervene,
                      fmt::format("a document for {} has {} bytes, and MongoDB takes 16 MB", table.text(),
                                  document.size()),
                      "leave its largest fields out with exclude:"}
              .at({.sink_row = std::string{rows[row]}});
        }
        if (!documents.view().empty() && documents.view().bytes().size() + document.size() > operation_bytes)
          break;
        documents.push(bson::Document{document});
      }
      hold({.kind = kind, .table = table, .payload = std::string{documents.view().bytes()}});
    }
  }

  void hold(Operation operation) {
    held_bytes_ += pending_.held.emplace_back(std::move(operation)).payload.size();
    if (held_bytes_ <= max_commit_bytes) return;
    writer_.spool(pending_);
    held_bytes_ = 0;
  }

  Store& store_;
  Writer& writer_;
  Writer::PendingWrites pending_;
  std::set<TableName> adopted_;
  std::size_t held_bytes_ = 0;
};

class MongoSink final : public Sink,
                        public StoredTables,
                        public BulkInspector,
                        public HeldWrites,
                        public IndexSink,
                        public InstanceIdentity {
 public:
  MongoSink(const Login& login, const std::string& pipeline)
      : Sink{bson_encoding(document_limits())},

        client_{Url{login}.to_primary()},
        store_{client_, pipeline} {}

  std::vector<Error> check(std::span<const TargetTable> targets) override {
    return check_target(store_, targets);
  }

  StoredProgress progress() override {
    require_transactions(client_);
    return store_.read();
  }

  StoredProgress recover(const PipelineClaim& claim) override {
    store_.take_over(claim);
    writer_.recover();
    return store_.read();
  }

  std::unique_ptr<Transaction> begin() override {
    return std::make_unique<MongoTransaction>(store_, writer_);
  }

  // The server goes on building an index after its client has gone, so a timeout is no failure.
  void sync_indexes(const TableName& table, const IndexSpec& spec, bool waits) override {
    const auto timeout = waits ? std::chrono::milliseconds{24h} : 1000ms;
    Client builder{client_.url().with_socket_timeout(timeout)};
    const auto began = Clock::now();
    try {
      copy_indexes(store_, builder, table, spec, warned_);
    } catch (const CommandError& error) {
      if (error.is_transient() && (error.code() != 0 || Clock::now() - began < timeout)) throw;
      if (!error.is_transient() && warned_.insert(table.text()).second)
        log::warn(table, std::string{"its indexes cannot be copied: "} + error.what());
    }
  }

  std::string instance() override { return client_.instance(); }

  bool discard_held_writes(const TableName& table) override { return writer_.discard_held(table); }

  SinkTableState inspect(const TableName& table) override {
    writer_.apply_held(table);
    const SinkCollections found{store_, table};
    return found.is_replaced(table) ? SinkTableState::absent : found.state(table);
  }

  std::map<TableName, SinkTableState> inspect_all(std::span<const TableName> tables) override {
    const SinkCollections found{store_, tables};
    auto states = found.states();
    std::erase_if(states, [&](const auto& entry) {
      return found.is_replaced(entry.first) || writer_.holds_parts_of(entry.first);
    });
    return states;
  }

  RowCount count(const TableName& table, std::span<const Column> /*columns*/) override {
    return {.rows = client_.estimated_count(table)};
  }

  Page read(const SinkSchema& schema, const std::string& after, const Subset* subset) override {
    return read_page(store_, schema, after, subset);
  }

  void request(const std::string& key, const std::string& value) override { store_.request(key, value); }
  Entries next_request() override { return store_.next_request(); }
  bool forget() override { return store_.forget(); }

 private:
  Client client_;
  Store store_;
  Writer writer_{store_};
  std::set<std::string> warned_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(const Login& login, const std::string& pipeline) {
  return std::make_unique<MongoSink>(login, pipeline);
}

}  // namespace logwake::mongodb
