#include "connectors/iceberg/sink/writer.h"

#include <ranges>

#include <absl/strings/match.h>

#include "base/liveness.h"
#include "base/log.h"
#include "base/run_jobs.h"

namespace logwake::iceberg {

// It is no `TableRenamer`, as a catalog's rename can be neither fenced nor made part of a commit.
class Writer::OpenTransaction final : public Transaction,
                                      public TableClaimer,
                                      public RowRemover,
                                      public TableAlterer {
 public:
  explicit OpenTransaction(Writer& writer) : writer_{writer} {}

  std::optional<std::vector<Column>> claim(const SinkSchema& schema, bool may_adopt,
                                           std::span<const Column> known) override {
    touch();
    auto adopted =
        may_adopt ? adopt_table(writer_.catalog_, writer_.builders_, writer_.pipeline_, schema.table, known)
                  : std::nullopt;
    if (!adopted) claims_.push_back(schema);
    return adopted;
  }

  void alter(const SinkSchema& before, const SinkSchema& after) override {
    builders().with(after.table, [&](EditBuilder& builder) {
      if (writer_.take_rolled_back(after.table)) set_own_columns(builder, before);
      builder.alter(before, after);
    });
  }

  void write(const SinkSchema& schema, const Rows& rows, ExpectedKeys expect) override {
    expect == ExpectedKeys::copy ? builders().copy(schema, rows) : builders().write(schema, rows);
  }

  void remove(const SinkSchema& schema, const Rows& keys) override {
    if (keys.size() > 0) builders().remove(schema, keys);
  }

  void remove_all(const TableName& table, Readers /*readers*/) override {
    builders().with(table, &EditBuilder::truncate);
  }

  void commit(const EntryChanges& progress) override {
    create_claimed();
    const std::scoped_lock lock{writer_.mutex_};
    for (const auto& [key, value] : progress) writer_.progress_[key] = value;
    if (has_touched_) --writer_.unfinished_;
  }

 private:
  void touch() {
    if (!std::exchange(has_touched_, true)) ++writer_.unfinished_;
  }

  void create_claimed() {
    if (claims_.empty()) return;
    create_tables(writer_.catalog_, writer_.builders_, writer_.pipeline_, std::exchange(claims_, {}),
                  writer_.context_.options().format_version);
  }

  // The builders, once the tables that were claimed are there.
  EditBuilders& builders() {
    touch();
    create_claimed();
    return writer_.builders_;
  }

  Writer& writer_;
  std::vector<SinkSchema> claims_;  // They are made together.
  bool has_touched_ = false;
};

Writer::Writer(Catalog& catalog, const Options& options, const std::string& pipeline,
               const PipelineClaim& claim)
    : catalog_{catalog},
      journal_{Journal::claim(catalog, options, pipeline, claim)},
      heartbeat_{journal_.start_heartbeat()},
      pipeline_{.name = pipeline, .id = journal_.id()},
      context_{options, journal_.id(), journal_.epoch()},
      builders_{catalog, context_, journal_},
      maintenance_{catalog, context_, journal_, builders_.tables()} {
  const liveness::BoundedWork bounded;
  apply(journal_.pending(), true);  // `inspect` meets a refusal again.
}

std::unique_ptr<Transaction> Writer::begin() { return std::make_unique<OpenTransaction>(*this); }

bool Writer::flush() {
  if (unfinished_ > 0) return false;
  const liveness::BoundedWork bounded;
  ++unfinished_;  // An error leaves this raised, so that no later flush commits.
  commit(builders_.finish());
  if (!shared_tables_.empty())
    throw Error{Remedy::retry, shared_tables_.begin()->text() + " was shared with a table of a like name"};
  maintenance_.refresh_idle_table();
  if (auto edits = maintenance_.take_edits(); !edits.empty()) commit(std::move(edits));
  maintenance_.start_compactions();
  maintenance_.start_expiries();
  --unfinished_;
  return true;
}

void Writer::finish(const std::stop_token& stop) {
  const liveness::BoundedWork bounded;
  const auto expire = [&] {
    if (unfinished_ > 0 || stop.stop_requested()) return;
    maintenance_.wait(stop);
    maintenance_.start_expiries();
    maintenance_.wait(stop);
  };
  expire();  // Finds the files that have held deleted rows for too long.
  while (unfinished_ == 0 && !stop.stop_requested()) {
    const bool is_compacting = maintenance_.start_compactions();
    maintenance_.wait(stop);
    if (!is_compacting) break;
    commit(maintenance_.take_edits());
  }
  expire();
}

// A table keeps its old checkpoint until the engine has heard that it needs a resync. So its new one is
// stored in the same commit as that resync's start.
Checkpoints Writer::checkpoints() {
  Checkpoints all;
  for (const auto& [name, table] : builders_.tables()) {
    if (!table.needs_resync()) all[name] = Checkpoint::of(table.metadata());
  }
  for (const auto& name : shared_tables_) all[name] = {};
  return all;
}

// Before tables had checkpoints, two names could share one table in a catalog that ignores case. The first to
// be opened has kept it. The engine has already inspected that one, so only the next recovery can resync it.
void Writer::note_shared_tables(const TableName& missing) {
  if (journal_.checkpoint(missing)) return;
  for (const auto& name : builders_.tables() | std::views::keys) {
    if (absl::EqualsIgnoreCase(name.text(), missing.text())) shared_tables_.insert(name);
  }
}

bool Writer::take_rolled_back(const TableName& table) {
  const std::scoped_lock lock{mutex_};
  return rolled_back_.erase(table) > 0;
}

void Writer::commit(std::vector<Edit> edits) {
  journal_.commit(context_, progress_, edits, checkpoints());
  progress_.clear();
  if (const auto refusal = apply(std::move(edits), false)) throw Error{*refusal};
}

// A table that somebody has dropped or rolled back skips its edit, since a copy or a resync is to follow.
OwnedTable* Writer::table_for(const Edit& edit) {
  OwnedTable* table = builders_.open(edit.table);
  const bool fits = table != nullptr && !table->needs_resync() && table->metadata().uuid == edit.uuid;
  return fits ? table : nullptr;
}

std::optional<Error> Writer::apply(std::vector<Edit> edits, bool is_recovering) {
  if (!journal_.has_pending()) return std::nullopt;
  Checkpoints skipped;  // No table matches these, so one that comes back is resynced.
  std::vector<Edit> refused;
  std::optional<Error> refusal;
  run_jobs(edits.size(), parallel_requests, {}, [&](std::size_t index, const auto& /*stop*/) {
    const Edit& edit = edits[index];
    try {
      OwnedTable* table = table_for(edit);
      if (table != nullptr && is_recovering && last_commit(table->metadata()) < journal_.commits())
        table->require_files_of(edit);
      if (table != nullptr) table->apply(edit, journal_.commits());
      const std::scoped_lock lock{mutex_};
      if (table == nullptr) skipped[edit.table] = {};
    } catch (const Error& error) {
      if (error.remedy() != Remedy::intervene) throw;
      const std::scoped_lock lock{mutex_};
      if (edit.compacts) {
        log::warn(edit.table, std::string{"compaction is put off: "} + error.what());
        return;
      }
      refused.push_back(edit);
      refusal = refusal.value_or(error.about(edit.table));
    }
  });
  skipped.merge(checkpoints());
  journal_.clear_pending(skipped, refused);
  return refusal;
}

void Writer::apply_held_edit(const TableName& table) {
  auto [edit, commit] = journal_.held_edit(table);
  OwnedTable* owned = table_for(edit);
  if (owned != nullptr) {
    owned->refresh();
    if (last_commit(owned->metadata()) < commit) owned->require_files_of(edit);
    owned->apply(std::move(edit), commit);
  }
  journal_.release_edit(table, owned != nullptr ? Checkpoint::of(owned->metadata()) : Checkpoint{});
}

// From here on the table counts as rolled back, so it is resynced even if the next commit never comes.
bool Writer::discard_held_edit(const TableName& table) {
  if (!journal_.holds_edit(table)) return false;
  if (const auto open = builders_.tables().find(table); open != builders_.tables().end())
    open->second.set_needs_resync();
  journal_.release_edit(table, {});
  return true;
}

Entries Writer::next_request() {
  auto request = journal_.next_request(progress_);
  if (!request.empty()) expect_repair();
  return request;
}

// A table that has no checkpoint is new or may be shared, and is left to `inspect` like any other in doubt.
std::optional<SinkTableState> Writer::inspect_if_intact(const TableName& table) {
  if (journal_.holds_edit(table)) return std::nullopt;
  const OwnedTable* open = journal_.checkpoint(table) ? builders_.open(table) : builders_.find(table);
  if (open == nullptr || open->needs_resync()) return std::nullopt;
  return builders_.has_rows(table) ? SinkTableState::filled : SinkTableState::empty;
}

SinkTableState Writer::inspect(const TableName& table) {
  const liveness::BoundedWork bounded;
  if (journal_.holds_edit(table)) apply_held_edit(table);
  OwnedTable* open = builders_.open(table);
  if (open == nullptr) {
    note_shared_tables(table);
    return SinkTableState::absent;
  }
  if (open->needs_resync()) {
    open->clear_needs_resync();
    const std::scoped_lock lock{mutex_};
    rolled_back_.insert(table);
    return SinkTableState::rolled_back;
  }
  return builders_.has_rows(table) ? SinkTableState::filled : SinkTableState::empty;
}

}  // namespace logwake::iceberg
