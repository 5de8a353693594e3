#include "connectors/iceberg/maintenance/maintenance.h"

#include <algorithm>
#include <mutex>
#include <ranges>

#include <fmt/format.h>

#include "base/file.h"
#include "base/future.h"
#include "base/log.h"
#include "base/run_jobs.h"

namespace logwake::iceberg {
namespace {

constexpr int quiet_intervals = 6;
constexpr int idle_intervals = 60;
constexpr auto after_failure = 10min;

// Commits that outrun a small compaction wait for it, or small files would pile up without a bound.
constexpr int commits_beside_small_compaction = 8;
constexpr std::int64_t small_compaction_bytes = target_file_bytes / 8;
constexpr std::size_t small_compaction_files = 64;

constexpr std::int64_t tiny_compaction_bytes = 512 << 10;
constexpr int parallel_tiny_compactions = 8;
constexpr std::int64_t short_history = 1000;
constexpr int parallel_long_expiries = 4;

bool warn_on_failure(std::string_view work, const TableName& table, const std::stop_token& stop,
                     const auto& action) {
  try {
    action();
    return true;
  } catch (const std::exception& fault) {
    if (!stop.stop_requested()) log::warn(table, fmt::format("{} is put off: {}", work, fault.what()));
    return false;
  }
}

// A table's own fault shows when the pipeline next writes to it.
void unless_faulty(const TableName& table, const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.remedy() != Remedy::intervene) throw;
    log::warn(table, std::string{"its maintenance is put off: "} + error.what());
  }
}

// Returns those that succeed.
std::vector<Compaction> run_compactions(std::vector<Compaction> due, const std::stop_token& stop) {
  std::mutex mutex;
  std::vector<Compaction> done;
  const auto is_tiny = [](const Compaction& each) { return each.bytes() < tiny_compaction_bytes; };
  run_light_first(due, is_tiny, parallel_tiny_compactions, 1, stop, [&](Compaction& compaction) {
    if (!warn_on_failure("compaction", compaction.table(), stop, [&] { compaction.run(stop); })) return;
    const std::scoped_lock lock{mutex};
    done.push_back(std::move(compaction));
  });
  return done;
}

// Returns each table's aged sequence number.
std::map<TableName, std::int64_t> run_expiries(std::vector<Expiry> due, Catalog& catalog,
                                               std::chrono::milliseconds retention,
                                               const std::stop_token& stop) {
  std::mutex mutex;
  std::map<TableName, std::int64_t> aged;
  const auto is_short = [](const Expiry& each) { return each.last_sequence < short_history; };
  run_light_first(due, is_short, parallel_requests, parallel_long_expiries, stop, [&](const Expiry& expiry) {
    warn_on_failure("expiry", expiry.table, stop, [&] {
      const auto sequence = expiry.run(catalog, retention, stop);
      const std::scoped_lock lock{mutex};
      aged[expiry.table] = sequence;
    });
  });
  return aged;
}

WriteLoad load_after(Clock::duration unchanged, std::chrono::milliseconds commit_interval) {
  if (unchanged > idle_intervals * commit_interval) return WriteLoad::idle;
  return unchanged > quiet_intervals * commit_interval ? WriteLoad::quiet : WriteLoad::busy;
}

}  // namespace

void Maintenance::refresh_idle_table() {
  auto tables = tables_ | std::views::values;
  const auto oldest = std::ranges::min_element(tables, {}, &OwnedTable::last_refresh);
  if (oldest == tables.end()) return;
  OwnedTable& table = *oldest;
  if (Clock::now() - table.last_refresh() < quiet_intervals * context_.options().commit_interval) return;
  unless_faulty(table.table().name, [&] {
    table.refresh();
    table.index().keep_only(*table.contents());
  });
}

std::vector<Edit> Maintenance::take_edits() {
  const bool waits = commits_until_wait_ && --*commits_until_wait_ <= 0;
  if (!compactions_.valid() || (is_pending(compactions_) && !waits)) return {};
  const auto compactions = compactions_.get();
  for (const auto& compaction : compactions) schedules_[compaction.table()].next_compaction = {};
  std::vector<Edit> edits(compactions.size());
  run_jobs(compactions.size(), parallel_requests, {}, [&](std::size_t index, const auto& /*stop*/) {
    const Compaction& compaction = compactions[index];
    OwnedTable& table = tables_.at(compaction.table());
    if (journal_.holds_edit(compaction.table())) return;
    unless_faulty(compaction.table(), [&] {
      table.refresh();
      edits[index] = compaction.finish(table);
    });
  });
  std::erase_if(edits, std::mem_fn(&Edit::is_empty));
  for (auto& schedule : schedules_ | std::views::values) schedule.busy_since.reset();
  return edits;
}

bool Maintenance::start_compactions() {
  if (compactions_.valid()) return true;
  take_expiries();
  // Nothing is being written now, and scratch files left by abandoned work hold the table's keys.
  for (const auto& file : list_folder(context_.scratch())) std::filesystem::remove(file);
  const auto now = Clock::now();
  std::vector<Compaction> due;
  std::int64_t bytes = 0;
  std::size_t files = 0;
  for (const auto& [name, table] : tables_) {
    auto& schedule = schedules_[name];
    const auto write_load = load_after(now - table.last_change(), context_.options().commit_interval);
    if (now < schedule.next_compaction || journal_.holds_edit(name) ||
        (schedule.last_checked.lock() == table.contents() && schedule.write_load == write_load))
      continue;
    Compaction compaction{context_, table.contents(), write_load, schedule.aged_sequence};
    if (!compaction.has_work()) {
      schedule.last_checked = table.contents();
      schedule.write_load = write_load;
    } else if (bytes < max_compaction_bytes || compaction.bytes() < small_compaction_bytes) {
      files += compaction.files();
      bytes += compaction.bytes();
      schedule.busy_since = compaction.name_floor();
      schedule.next_compaction = now + after_failure;
      due.push_back(std::move(compaction));
    }
  }
  if (due.empty()) return false;
  const bool is_small = bytes < small_compaction_bytes && files <= small_compaction_files;
  commits_until_wait_ = is_small ? std::optional{commits_beside_small_compaction} : std::nullopt;
  compactions_ = std::async(std::launch::async, run_compactions, std::move(due), stop_.get_token());
  return true;
}

void Maintenance::take_expiries() {
  if (!expiries_.valid() || is_pending(expiries_)) return;
  for (const auto& [name, sequence] : expiries_.get()) {
    auto& schedule = schedules_[name];
    if (std::exchange(schedule.aged_sequence, sequence) != sequence) schedule.last_checked.reset();
  }
}

void Maintenance::start_expiries() {
  take_expiries();
  if (expiries_.valid()) return;
  const auto retention = context_.options().snapshot_retention;
  std::vector<Expiry> due;
  const auto consider = [&](const Table& table) {
    auto& schedule = schedules_[table.name];
    // The files of a held edit would pass for orphans.
    if (Clock::now() < schedule.next_expiry || journal_.holds_edit(table.name)) return;
    schedule.next_expiry = Clock::now() + retention / 24;
    due.emplace_back(table.name, table.metadata->uuid, context_.name_prefix(*table.metadata),
                     schedule.busy_since.value_or(context_.name_floor(*table.metadata)),
                     table.metadata->last_sequence);
  };
  consider(journal_.table());
  for (const auto& table : tables_ | std::views::values) consider(table.table());
  if (due.empty()) return;
  expiries_ = std::async(std::launch::async, run_expiries, std::move(due), std::ref(catalog_), retention,
                         stop_.get_token());
}

void Maintenance::wait(const std::stop_token& stop) {
  const std::stop_callback forward{stop, [&] { stop_.request_stop(); }};
  if (compactions_.valid()) compactions_.wait();
  if (expiries_.valid()) expiries_.wait();
}

}  // namespace logwake::iceberg
