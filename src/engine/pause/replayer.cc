#include "engine/pause/replayer.h"

#include "base/liveness.h"
#include "engine/pause/own_position.h"
#include "engine/pause/table_fault.h"
#include "engine/tables/phases.h"

namespace logwake {
namespace {

constexpr auto longest_turn = 200ms;

// A fault of the second reader is no reason to hold up the first.
[[noreturn]] void fail_replay(const Context& context, const Table& table, const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (error.remedy() == Remedy::retry) throw Error{Remedy::postpone, error.what(), error.fix()};
    if (error.remedy() != Remedy::resync) throw;
    const auto cause = std::string{"the changes that waited for it are lost: "} + error.what();
    if (!context.settings.copy) throw context.settings.needs_copy(cause);
    TableFault fault{
        {Remedy::intervene, cause, "none is needed, as it will be resynced"}, table.source, table.number};
    fault.has_lost_log = true;
    throw TableFault{fault};
  }
}

std::unique_ptr<LogReader> follow_from(const Context& context, const Table& table, const Position& from) {
  try {
    if (auto* keeper = context.source.extension<LogKeeper>()) return keeper->follow_kept(from);
    return context.source.follow(from, context.settings.selection, context.settings.change_detail());
  } catch (const Error&) {
    fail_replay(context, table, std::current_exception());
  }
}

}  // namespace

Replayer::Replayer(const Context& pipeline, Table& table, const Position& from)
    : context_{pipeline.source,
               pipeline.sink,
               pipeline.settings,
               pipeline.state,
               pipeline.metrics,
               pipeline.stop,
               pipeline.subscription,
               pipeline.pauser,
               pipeline.unfinished_copies,
               &table},
      table_{table},
      log_{follow_from(context_, table, from)} {
  log_->poll_catalog(events_, true);
}

bool Replayer::work() {
  const auto deadline =
      Clock::now() + std::min<Clock::duration>(longest_turn, context_.settings.commit_interval);
  for (;;) {
    const LogProgress progress = log_->read(events_);
    liveness::note_progress();
    if (progress.inside_transaction && !progress.fault) {
      if (context_.stop.stop_requested()) return false;
      continue;
    }
    const bool has_arrived =
        !progress.fault && context_.source.includes(progress.position, context_.state.position);
    if (!has_arrived && !progress.fault && progress.has_backlog && Clock::now() < deadline) continue;
    if (!progress.inside_transaction) commit(progress);
    if (progress.fault) fail_replay(context_, table_, progress.fault);
    if (has_arrived) log_->read_catalog_events(events_);
    if (events_.has_commit()) events_.submit();
    return has_arrived;
  }
}

void Replayer::commit(const LogProgress& progress) {
  if (!events_.has_commit() && progress.position == context_.scope().position()) return;
  if (progress.time) table_.behind_since = progress.time;
  phases::set_own_position(table_, progress.position, events_.open_commit());
  events_.submit();
  releasing_.run_if_due([&] {
    if (!flush(context_.sink)) return;
    keep_log_for_paused(context_);
    log_->release(progress.position);
  });
}

}  // namespace logwake
