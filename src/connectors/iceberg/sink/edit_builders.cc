#include "connectors/iceberg/sink/edit_builders.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/liveness.h"
#include "base/log.h"
#include "base/run_jobs.h"
#include "connectors/iceberg/catalog/metadata_change.h"
#include "connectors/iceberg/table/schema_evolution.h"

namespace logwake::iceberg {
namespace {

constexpr std::size_t buffers_bytes = 48 << 20;
constexpr std::size_t copy_writers_bytes = 96 << 20;

// Looking up a large table's keys takes memory and time, where a small table only waits for its requests.
constexpr std::size_t small_table_rows = 100'000;
constexpr int parallel_large_tables = 4;

// The write may be another table's, so its error is left for that table's builder to throw.
void await_room(const std::shared_future<WriteResult>& write) {
  const liveness::BoundedWork bounded;
  if (write.valid()) write.wait();
}

}  // namespace

OwnedTable* EditBuilders::find(const TableName& name) {
  const std::scoped_lock lock{mutex_};
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : &found->second;
}

// The requests are made without the lock, so that several tables can be opened at once.
OwnedTable* EditBuilders::open(const TableName& name) {
  if (OwnedTable* table = find(name)) return table;
  auto table = catalog_.reload(name);
  const auto checkpoint = journal_.checkpoint(name);
  if (checkpoint && !checkpoint->uuid.empty() && (!table || table->metadata->uuid != checkpoint->uuid))
    std::filesystem::remove_all(context_.index_folder(checkpoint->uuid));  // The old table's keys.
  OwnedTables opened;
  if (table && table->metadata->property(pipeline_id_property) == context_.pipeline_id()) {
    table = with_name(std::move(*table));
    const bool is_ahead = last_commit(*table->metadata) > journal_.commits();  // The journal was put back.
    const bool needs_resync = is_ahead || is_rolled_back(catalog_, *table, checkpoint);
    opened.try_emplace(name, catalog_, context_, std::move(*table), needs_resync);
  }
  const std::scoped_lock lock{mutex_};
  if (opened.empty()) missing_.insert(name);
  tables_.merge(opened);
  return find(name);
}

bool EditBuilders::was_missing(const TableName& name) {
  const std::scoped_lock lock{mutex_};
  return missing_.contains(name);
}

// The engine opens every table that it knows before it creates one. So a table that lacks `name_property`
// gets it before a name in another case can be mistaken for its own.
Table EditBuilders::with_name(Table table) {
  if (table.metadata->property(name_property) == table.name.text()) return table;
  auto change = MetadataChange::regardless_of_main(*table.metadata);
  change.set_properties({{name_property, table.name.text()}});
  if (auto named = catalog_.commit(table, change)) return std::move(*named);
  throw Error{Remedy::retry, table.name.text() + " has changed in the catalog"};
}

EditBuilder& EditBuilders::builder_for(const TableName& name) {
  if (const auto found = builders_.find(name); found != builders_.end()) return found->second;
  OwnedTable* table = open(name);
  if (table == nullptr) throw Error{Remedy::retry, name.text() + " was dropped or replaced in the catalog"};
  // A busy table was loaded for the last commit, and is loaded again before the next.
  if (table->last_refresh() <
      std::max(stale_before_.load(), Clock::now() - context_.options().commit_interval))
    table->refresh();
  return builders_.try_emplace(name, context_, *table).first->second;
}

void EditBuilders::copy(const SinkSchema& schema, const Rows& rows) {
  const int workers = context_.options().workers;
  std::unique_lock lock{mutex_};
  CopyWriter writer{.builder = &builder_for(schema.table)};
  warn_of_partitioning(schema);
  writer.builder->count_rows(rows.size());
  std::shared_future<WriteResult> making_room = writer.builder->spill();
  // A worker keeps to its own writer, so that a file's keys lie in a narrow range and few other files have to
  // be joined with them.
  const bool are_all_in_use = std::ssize(idle_writers_) + busy_writers_ >= workers;
  auto found = std::ranges::find_if(idle_writers_, [&](const CopyWriter& idle) {
    return idle.builder == writer.builder && idle.worker == writer.worker;
  });
  if (found == idle_writers_.end() && are_all_in_use)
    found = std::ranges::find(idle_writers_, writer.builder, &CopyWriter::builder);
  if (found != idle_writers_.end()) {
    writer.fanout = std::move(found->fanout);
    idle_writers_.erase(found);
  } else {
    const auto budget = std::min(copy_writers_bytes / static_cast<std::size_t>(workers), row_group_bytes);
    writer.fanout = std::make_unique<FanoutWriter>(context_, writer.builder->plan(schema), budget);
    if (!idle_writers_.empty() && are_all_in_use) {
      making_room = close(std::move(idle_writers_.front()));
      idle_writers_.erase(idle_writers_.begin());
    }
  }
  ++busy_writers_;
  lock.unlock();

  await_room(making_room);
  // Parquet copies a huge value three times, so that waits until the piece which brought it is gone.
  writer.fanout->make_room();
  writer.fanout->hold(to_arrays(rows, schema.columns, writer.fanout->plan().fields));

  lock.lock();
  --busy_writers_;
  idle_writers_.push_back(std::move(writer));
}

void EditBuilders::write(const SinkSchema& schema, const Rows& rows) {
  buffer(schema, rows.size(), [&](Buffer& buffer, const WritePlan& plan) {
    warn_of_partitioning(schema);
    buffer.write(to_arrays(rows, schema.columns, plan.fields));
  });
}

void EditBuilders::remove(const SinkSchema& schema, const Rows& keys) {
  buffer(schema, keys.size(), [&](Buffer& buffer, const WritePlan& plan) {
    buffer.remove(to_arrays(keys, plan.key.is_unique ? schema.key() : schema.columns, plan.key.fields));
  });
}

void EditBuilders::buffer(const SinkSchema& schema, std::size_t rows,
                          const std::function<void(Buffer&, const WritePlan&)>& action) {
  with(schema.table, [&](EditBuilder& builder) {
    builder.count_rows(rows);
    action(builder.buffer(schema), *builder.plan(schema));
    auto builders = builders_ | std::views::values;
    while (std::ranges::fold_left(builders | std::views::transform(&EditBuilder::buffered_bytes), 0UZ,
                                  std::plus{}) > buffers_bytes) {
      await_room(last_spill_);
      last_spill_ =
          std::ranges::max_element(builders, {}, &EditBuilder::buffered_bytes).base()->second.spill();
    }
  });
}

void EditBuilders::with(const TableName& name, const std::function<void(EditBuilder&)>& action) {
  const std::scoped_lock lock{mutex_};
  const liveness::BoundedWork bounded;
  EditBuilder& builder = builder_for(name);
  close_writers(&builder);
  action(builder);
}

bool EditBuilders::has_rows(const TableName& name) {
  const std::scoped_lock lock{mutex_};
  const auto builder = builders_.find(name);
  if (builder == builders_.end()) return open(name)->contents()->live_rows() > 0;
  close_writers(&builder->second);
  return builder->second.has_rows();
}

// Null closes those of every table.
void EditBuilders::close_writers(const EditBuilder* builder) {
  for (auto& writer : idle_writers_) {
    if (builder == nullptr || writer.builder == builder) close(std::exchange(writer, {}));
  }
  std::erase_if(idle_writers_, [](const CopyWriter& writer) { return !writer.fanout; });
}

std::shared_future<WriteResult> EditBuilders::close(CopyWriter writer) {
  auto finish_files = [fanout = std::move(writer.fanout)]() mutable {
    return WriteResult{std::exchange(fanout, nullptr)->finish()};
  };
  std::shared_future result = std::async(std::launch::async, std::move(finish_files));
  writer.builder->add_result(result);
  return result;
}

void EditBuilders::warn_of_partitioning(const SinkSchema& schema) {
  const auto terms = unusable_terms(schema);
  if (terms.empty() || !warned_.insert(schema.table).second) return;
  log::warn(
      schema.table,
      fmt::format("not partitioned by {}, for want of such a column in a fitting type; types: can pin one",
                  terms.front().text()));
}

std::vector<Edit> EditBuilders::finish() {
  const std::scoped_lock lock{mutex_};
  close_writers(nullptr);
  struct Job {
    const TableName* table;
    EditBuilder* builder;
    Edit* edit;
  };
  std::vector<Edit> edits(builders_.size());
  std::vector<Job> jobs;
  for (auto& [table, builder] : builders_) jobs.push_back({&table, &builder, &edits[jobs.size()]});
  const auto is_small = [](const Job& job) { return job.builder->rows() < small_table_rows; };
  run_light_first(jobs, is_small, parallel_requests, parallel_large_tables, {}, [](const Job& job) {
    *job.edit = for_table(*job.table, [&] { return std::move(*job.builder).finish(); });
  });
  builders_.clear();
  std::erase_if(edits, std::mem_fn(&Edit::is_empty));
  return edits;
}

}  // namespace logwake::iceberg
