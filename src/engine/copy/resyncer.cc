#include "engine/copy/resyncer.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/future.h"
#include "base/log.h"
#include "base/run_jobs.h"
#include "engine/pause/pauser.h"
#include "engine/tables/bulk_lookups.h"
#include "engine/tables/phases.h"
#include "engine/verify/repair.h"

namespace logwake {
namespace {

bool is_resyncing(const Table& table) {
  const auto* attached = std::get_if<Attached>(&table.phase);
  return attached != nullptr && attached->resyncing && !table.is_set_aside();
}

}  // namespace

bool Resyncer::work(Clock::time_point deadline) {
  if (comparing_ && std::ranges::all_of(comparing_->resyncs, std::bind_front(&Resyncer::is_outdated, this)))
    abandon();
  if (!comparing_ && repairing_.empty()) begin(next_tables());
  bool has_worked = false;
  if (comparing_ && !is_pending(comparing_->pending)) {
    Comparing compared = std::move(*comparing_);
    comparing_.reset();
    has_worked = !confine(*context_, context_->state.tables.at(compared.resyncs.front().table),
                          [&] { collect(compared); });
  }
  while (!repairing_.empty() && !context_->stop.stop_requested() &&
         (!has_worked || Clock::now() < deadline)) {
    Resync& resync = repairing_.front();
    Table& table = context_->state.tables.at(resync.table);
    bool is_over = true;
    if (!is_outdated(resync)) {
      has_worked = true;
      confine(*context_, table, [&] { is_over = repair(resync, table, deadline); });
    }
    if (is_over) repairing_.pop_front();
  }
  return has_worked;
}

void Resyncer::collect(Comparing& compared) {
  Comparisons comparisons;
  try {
    comparisons = compared.pending.get();
  } catch (const StaleChunk&) {
    return;
  }
  for (auto [resync, comparison] : std::views::zip(compared.resyncs, comparisons)) {
    if (!comparison) alone_.insert(resync.table);
    if (!comparison || is_outdated(resync)) continue;
    resync.comparison = std::move(comparison);
    repairing_.push_back(std::move(resync));
  }
}

bool Resyncer::repair(Resync& resync, Table& table, Clock::time_point deadline) {
  if (!resync.comparison) return true;
  const auto& comparison = *resync.comparison;
  if (resync.next_page == 0) resync.goes_backwards = table.pause.has_value();
  while (resync.next_page < comparison.pages()) {
    // Extra rows are on the last pages, and a paused table may have clashed with one of them.
    const auto index = resync.next_page++;
    const auto suspects = comparison.page(resync.goes_backwards ? comparison.pages() - 1 - index : index);
    commit_alone(*context_, [&](Commit& commit) { repair_rows(table, suspects, commit); });
    resync.repaired += suspects.size();
    if (is_outdated(resync) || Clock::now() >= deadline) return false;
  }
  commit_alone(*context_, [&](Commit& commit) { phases::finish_resync(table, commit); });
  log::info(table.name(),
            fmt::format("resynced; compared {} rows and mended {}", comparison.rows, resync.repaired));
  alone_.erase(resync.table);
  return true;
}

std::vector<const Table*> Resyncer::next_tables() const {
  std::vector<const Table*> tables;
  for (const auto& table : context_->state.tables | std::views::values | std::views::filter(is_resyncing)) {
    const bool is_small =
        std::get<Attached>(table.phase).estimated_rows <= small_table_rows && !alone_.contains(table.number);
    if (!is_small && tables.empty()) return {&table};
    if (is_small && tables.size() < group_size) tables.push_back(&table);
  }
  return tables;
}

void Resyncer::begin(const std::vector<const Table*>& tables) {
  if (tables.empty() || !flush(context_->sink)) return;  // The comparison has to see every commit.
  Comparing next;
  std::vector<std::pair<TableSides, Position>> jobs;
  for (const Table* table : tables) {
    next.resyncs.push_back(
        {table->number, table->source.id, std::get<Attached>(table->phase).start.position, table->mapping});
    jobs.emplace_back(sides_of(*context_, *table), context_->floor(*table));
  }
  const auto compare_all = [jobs = std::move(jobs), workers = context_->settings.workers,
                            stop = next.stop.get_token()] {
    Comparisons comparisons(jobs.size());
    run_jobs(jobs.size(), workers, stop, [&](std::size_t index, const std::stop_token& halt) {
      const auto& [sides, floor] = jobs[index];
      comparisons[index] =
          jobs.size() > 1 ? compare_if_small(sides, floor, halt) : compare(sides, floor, halt);
    });
    return comparisons;
  };
  next.pending = std::async(context_->settings.comparisons, compare_all);
  comparing_ = std::move(next);
}

// New columns do not outdate a comparison, but other types or another name do.
bool Resyncer::is_outdated(const Resync& resync) const {
  const Table& table = context_->state.tables.at(resync.table);
  if (!is_resyncing(table) || std::get<Attached>(table.phase).start.position != resync.start) return true;
  // On a quiet source, the table that has replaced this one is planned at the same position.
  if (table.source.id != resync.source_id) return true;
  if (table.mapping.identifying_columns() != resync.mapping.identifying_columns()) return true;
  return !resync.comparison && !table.mapping.schema.extends(resync.mapping.schema);
}

void Resyncer::abandon() {
  if (comparing_) comparing_->stop.request_stop();
  comparing_.reset();
}

}  // namespace logwake
