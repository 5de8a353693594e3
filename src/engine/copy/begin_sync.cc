#include "engine/copy/begin_sync.h"

#include <ranges>

#include <fmt/format.h>

#include "base/log.h"
#include "base/run_jobs.h"
#include "engine/copy/background_copy.h"
#include "engine/copy/plan_sync.h"
#include "engine/copy/throttled_scan.h"
#include "engine/copy/unfinished_copies.h"
#include "engine/copy/whole_copy.h"
#include "engine/pause/pauser.h"
#include "engine/tables/phases.h"

namespace logwake {
namespace {

bool is_replaced_whole(const SyncPlan& plan) {
  return plan.mapping.keyless || !plan.copy.is_resumable ||
         (plan.is_filled && !plan.mapping.only_appends() && !keeps_rows(plan.table->mapping, plan.mapping));
}

void replace_whole(const Context& context, Table& table, TableMapping mapping, const CopyPlan& plan) {
  // The plan may have waited for other tables' copies.
  if (!is_current(context, context.source, table, mapping)) return;
  WholeCopy copy{context, plan};
  copy.empty(table, std::move(mapping));
  copy.fill(table, context.stop);
  if (!context.stop.stop_requested()) copy.finish(table);
}

// The rows of an adopted table can be compared only once the mapping has learned the type of their key.
void write_sample_rows(const Context& context, Table& table, const CopyPlan& plan, Commit& commit) {
  const Position& start = plan.start.position;
  for (const auto& chunk : plan.chunks) {
    if (!table.mapping.needs_sample_row()) return;
    scan(context.source, context.settings, table.read_request(), chunk, start, [&](const Piece& piece) {
      commit.write(table, context.compiled(table)->filter.matching(piece.rows.as_copied(start)),
                   ExpectedKeys::any_keys);
      return table.mapping.needs_sample_row();
    });
  }
}

void start_sync(const Context& context, SyncPlan& plan, Commit& commit) {
  Table& table = *plan.table;
  log::info(table.name(), fmt::format("{} about {} rows", plan.is_filled ? "resyncing" : "copying",
                                      plan.copy.estimated_rows));
  commit.set_mapping(table, std::move(plan.mapping));
  if (plan.is_filled && table.mapping.removes_rows()) {
    write_sample_rows(context, table, plan.copy, commit);
    phases::start_resync(table, plan.copy, commit);
  } else {
    if (table.mapping.only_appends()) commit.truncate(table, plan.copy.start.position);
    phases::start_copy(table, plan.copy, commit);
  }
}

// A commit that alters or scans one table would keep the others locked meanwhile.
bool can_share_commit(const SyncPlan& plan) {
  return !is_replaced_whole(plan) && plan.mapping.schema == plan.table->mapping.schema &&
         !(plan.is_filled && plan.mapping.needs_sample_row());
}

void start_together(const Context& context, std::span<SyncPlan> plans) {
  const auto start_all = [&](Commit& commit) {
    for (auto& plan : plans) work_on(*plan.table, [&] { start_sync(context, plan, commit); });
  };
  if (plans.size() > 1) {
    context.pauser->guard_together(context.sink, [&] { commit_alone(context, start_all); });
    return;
  }
  SyncPlan& plan = plans.front();
  context.pauser->guard(plan.table->source, plan.table->number, [&] {
    is_replaced_whole(plan) ? replace_whole(context, *plan.table, std::move(plan.mapping), plan.copy)
                            : commit_alone(context, start_all);
  });
}

bool has_room_in_background(const Context& context) {
  return std::ranges::count_if(context.state.active(), [](const Table& table) {
           return table.background_copy != nullptr;
         }) < context.settings.workers;
}

// Takes out the plans that suit the background. One for which there is no room is made again later.
void start_in_background(const Context& context, std::vector<SyncPlan>& plans) {
  std::erase_if(plans, [&](const SyncPlan& plan) {
    Table& table = *plan.table;
    if (!BackgroundCopy::suits(context, plan)) return false;
    if (!has_room_in_background(context)) return true;
    if (!context.unfinished_copies->admit(table)) return false;
    context.pauser->guard(table.source, table.number,
                          [&] { table.background_copy = std::make_shared<BackgroundCopy>(context, plan); });
    return true;
  });
}

std::vector<SyncPlan> plan_waiting_tables(const Context& context) {
  const bool has_room = has_room_in_background(context);
  std::vector<Table*> waiting;
  for (auto& table : context.state.active()) {
    if (table.awaits_plan() && (has_room || !table.mapping.keyless)) waiting.push_back(&table);
  }
  const int workers = context.settings.workers;
  const auto share = std::min((waiting.size() / static_cast<std::size_t>(workers)) + 1, group_size);
  const auto groups = std::span{waiting} | std::views::chunk(share);
  std::vector<std::vector<SyncPlan>> plans(groups.size());
  run_jobs(plans.size(), workers, context.stop, [&](std::size_t index, const auto& /*stop*/) {
    plans[index] = plan_syncs(context, groups[static_cast<std::ptrdiff_t>(index)]);
  });
  return {std::from_range, plans | std::views::join | std::views::as_rvalue};
}

}  // namespace

bool begin_syncs(const Context& context) {
  auto plans = plan_waiting_tables(context);
  for (auto& plan : plans) plan.table->source.key_paths = plan.copy.key_paths;
  start_in_background(context, plans);
  const std::span alone{std::ranges::stable_partition(plans, can_share_commit)};
  const auto shared = std::span{plans}.first(plans.size() - alone.size());
  std::vector<std::span<SyncPlan>> commits{
      std::from_range, shared | std::views::chunk(context.pauser->most_tables_together())};
  commits.append_range(alone | std::views::chunk(1));
  // A changelog's commits are made one by one, so that its sequence is committed in order.
  run_jobs(commits.size(), context.settings.changelog ? 1 : context.settings.workers, context.stop,
           [&](std::size_t index, const auto& /*stop*/) { start_together(context, commits[index]); });
  return !plans.empty();
}

}  // namespace logwake
