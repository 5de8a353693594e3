#include "connectors/iceberg/sink/sink.h"

#include <map>
#include <ranges>
#include <thread>

#include <fmt/format.h>
#include <unistd.h>

#include "base/liveness.h"
#include "base/run_jobs.h"
#include "connectors/iceberg/sink/reader.h"
#include "connectors/iceberg/sink/writer.h"
#include "connectors/kit/check_each.h"
#include "encoders/encoding_list.h"

namespace logwake::iceberg {
namespace {

SinkLimits iceberg_limits() {
  std::string forbidden = "./\\\x7f";
  for (char control = 0; control < ' '; ++control) forbidden += control;
  return {.keys_changelogs = false,
          .name_bytes = 255,
          .forbidden_characters = forbidden,
          .folds_case = true,
          .reserved_columns = {"_file", "_pos", "_deleted", "_spec_id", "_partition", "_row_id",
                               "_last_updated_sequence_number"},
          .reserved_space_prefixes = {Journal::name_for("").space},
          .key_bytes = 2000,
          .plain_values = true};
}

std::optional<Error> unwritable(std::filesystem::path folder, const char* fix) {
  std::error_code hidden;
  const auto whole = folder;
  while (!std::filesystem::exists(folder, hidden) && folder.has_relative_path())
    folder = folder.parent_path();
  if (std::filesystem::is_directory(folder, hidden) && access(folder.c_str(), W_OK | X_OK) == 0)
    return std::nullopt;
  return Error{
      Remedy::intervene,
      fmt::format("cannot write to {}: {} is no folder that may be written", whole.string(), folder.string()),
      fix};
}

class IcebergSink final : public Sink,
                          public StoredTables,
                          public BulkInspector,
                          public ColumnLister,
                          public BufferedCommits,
                          public HeldWrites {
 public:
  IcebergSink(Options options, std::string pipeline)
      : Sink{table_encoding(iceberg_limits())},
        options_{std::move(options)},
        pipeline_{std::move(pipeline)},
        catalog_{options_.url.empty() ? sqlite_catalog(options_) : rest_catalog(options_)} {}

  std::vector<Error> check(std::span<const TargetTable> targets) override {
    std::vector<Error> problems;
    const auto note = [&](const std::optional<Error>& problem) {
      if (problem) problems.push_back(*problem);
    };
    if (options_.url.empty())
      note(unwritable(options_.folder, "correct the sink's URL, or the folder's permissions"));
    if (problems.empty()) note(unwritable(options_.index_dir, "set sink.index_dir"));
    if (options_.url.empty() && options_.location.starts_with("s3"))
      Storage{options_.s3}.list(location_under(options_.location, Journal::name_for(pipeline_)));
    const auto journal = Journal::load(*catalog_, pipeline_);
    const PipelineIdentity pipeline{.name = pipeline_, .id = journal ? journal->id() : ""};
    problems.append_range(check_each(
        targets,
        [&](const TargetTable& target) {
          const auto table = catalog_->load(target.table, SnapshotScope::refs);
          return std::vector{table ? ownership_error(*catalog_, *table, pipeline, target.adopt)
                                   : std::nullopt};
        },
        parallel_requests));
    return problems;
  }

  StoredProgress progress() override {
    // A frozen owner leaves its commit pending, and a standby must not wait for that at each look.
    const auto journal = applied_journal(was_pending_ ? 0s : 2s);
    was_pending_ = journal && journal->has_pending();
    return journal.transform(&Journal::progress).value_or(StoredProgress{});
  }

  StoredProgress recover(const PipelineClaim& claim) override {
    writer_.reset();
    writer_ = std::make_unique<Writer>(*catalog_, options_, pipeline_, claim);
    return writer_->journal().progress();
  }

  std::unique_ptr<Transaction> begin() override { return writer_->begin(); }
  bool flush() override { return writer_->flush(); }
  void finish(const std::stop_token& stop) override { writer_->finish(stop); }

  bool discard_held_writes(const TableName& name) override { return writer_->discard_held_edit(name); }

  SinkTableState inspect(const TableName& name) override {
    if (writer_) return writer_->inspect(name);
    const auto table = catalog_->load(name, SnapshotScope::refs);
    if (!table) return SinkTableState::absent;
    return TableContents{*table, nullptr}.live_rows() > 0 ? SinkTableState::filled : SinkTableState::empty;
  }

  std::map<TableName, SinkTableState> inspect_all(std::span<const TableName> names) override {
    const liveness::BoundedWork bounded;
    std::vector<std::optional<SinkTableState>> found(names.size());
    run_jobs(names.size(), parallel_requests, {}, [&](std::size_t index, const auto& /*stop*/) {
      found[index] = writer_ ? writer_->inspect_if_intact(names[index]) : inspect(names[index]);
    });
    std::map<TableName, SinkTableState> states;
    for (const auto& [name, state] : std::views::zip(names, found)) {
      if (state) states[name] = *state;
    }
    return states;
  }

  std::vector<StoredColumn> columns(const TableName& name) override {
    const auto table = catalog_->load(name, SnapshotScope::refs);
    if (!table) return {};
    std::vector<StoredColumn> found;
    for (const auto& field : table->metadata->layout.schema.fields)
      found.emplace_back(field.name, is_own_column(*table->metadata, field));
    return found;
  }

  RowCount count(const TableName& name, std::span<const Column> columns) override {
    const auto table = catalog_->load(name, SnapshotScope::refs);
    return table ? count_rows(*table, columns) : RowCount{};
  }

  Page read(const SinkSchema& schema, const std::string& after, const Subset* subset) override {
    std::unique_lock lock{reading_mutex_};
    Reading& reading = readings_[schema.table];
    lock.unlock();
    if (after.empty()) reading = start_reading(schema, subset);
    if (auto rows = reading.scan->next()) return {.rows = std::move(*rows), .rest = "more"};
    reading.scan.reset();
    return {.rows = Rows{}, .position_entry = reading.position};
  }

  void request(const std::string& key, const std::string& value) override {
    require_journal().request(key, value);
  }

  Entries next_request() override {
    return writer_ ? writer_->next_request() : require_journal().next_request({});
  }

  bool forget() override {
    writer_.reset();
    auto journal = Journal::load(*catalog_, pipeline_);
    if (!journal) return false;
    journal->drop();
    std::error_code in_use;
    std::filesystem::remove_all(local_folder(options_, journal->id()), in_use);
    return true;
  }

 private:
  struct Reading {
    std::unique_ptr<TableScan> scan;
    std::string position;
  };

  Journal require_journal() {
    if (auto journal = Journal::load(*catalog_, pipeline_)) return std::move(*journal);
    throw taken_over(pipeline_);
  }

  // Loads the journal once no edit is pending: for a moment in each commit, it is ahead of the tables.
  std::optional<Journal> applied_journal(Clock::duration timeout) {
    const auto deadline = Clock::now() + timeout;
    for (auto wait = 5ms;; wait = std::min(wait * 2, 500ms)) {
      auto journal = Journal::load(*catalog_, pipeline_);
      if (!journal || !journal->has_pending() || !journal->progress().running || Clock::now() > deadline)
        return journal;
      std::this_thread::sleep_for(wait);
    }
  }

  Table require_table(const TableName& name) {
    if (auto table = catalog_->load(name, SnapshotScope::refs)) return std::move(*table);
    throw Error{Remedy::retry, name.text() + " was dropped"};
  }

  // Loads the table at a known position: with the journal's last commit, and none after it.
  std::pair<Table, std::string> table_at_position(const TableName& name) {
    for (const auto deadline = Clock::now() + 2min; Clock::now() < deadline;) {
      const auto journal = applied_journal(deadline - Clock::now());
      if (!journal) throw taken_over(pipeline_);
      if (journal->has_pending()) {
        throw Error{Remedy::intervene, "the pipeline was interrupted in a commit, which some tables may lack",
                    "start it with 'logwake run', which finishes that"};
      }
      auto table = require_table(name);
      if (auto stored = journal->progress();
          !stored.running || last_commit(*table.metadata) <= journal->commits())
        return {std::move(table), stored.entries[position_entry]};
    }
    throw Error{Remedy::retry, name.text() + " stays ahead of the stored progress",
                "raise sink.commit_interval"};
  }

  Reading start_reading(const SinkSchema& schema, const Subset* subset) {
    auto [table, position] =
        writer_ ? std::pair{require_table(schema.table), std::string{}} : table_at_position(schema.table);
    if (writer_) writer_->expect_repair();
    try {
      return {.scan = std::make_unique<TableScan>(std::move(table), schema.columns, subset),
              .position = std::move(position)};
    } catch (const Error& error) {
      // The pipeline itself may have altered the table just now.
      throw writer_ ? Error{Remedy::retry, error.what(), error.fix()} : error;
    }
  }

  Options options_;
  std::string pipeline_;
  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<Writer> writer_;
  std::atomic<bool> was_pending_ = false;
  std::mutex reading_mutex_;
  std::map<TableName, Reading> readings_;  // Only one thread at a time reads each table.
};

}  // namespace

std::unique_ptr<Sink> make_sink(Options options, std::string pipeline) {
  return std::make_unique<IcebergSink>(std::move(options), std::move(pipeline));
}

}  // namespace logwake::iceberg
