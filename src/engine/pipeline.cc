#include "engine/pipeline.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/liveness.h"
#include "base/log.h"
#include "base/random_id.h"
#include "engine/commands/check.h"
#include "engine/commands/requests.h"
#include "engine/commands/stop_detector.h"
#include "engine/copier.h"
#include "engine/copy/unfinished_copies.h"
#include "engine/follower.h"
#include "engine/pause/last_stop.h"
#include "engine/pause/own_position.h"
#include "engine/pause/pauser.h"
#include "engine/pause/resumer.h"
#include "engine/polling/poller.h"
#include "engine/state_store.h"
#include "engine/status/unsynced_tables.h"
#include "engine/tables/align_tables.h"
#include "engine/tables/discovery.h"
#include "engine/tables/index_sync.h"
#include "engine/tables/rename_guard.h"
#include "model/source.h"

namespace logwake {
namespace {

void copy_once(const Context& context) {
  Copier copier{context};
  Resumer resumer{context};
  while (!context.stop.stop_requested() &&
         (serve_request(context) || copier.has_work() || resumer.has_work())) {
    liveness::note_progress();
    const bool has_tried = resumer.work();
    if (!copier.round() && !has_tried) sleep_for(10ms, context.stop);
  }
  resumer.finish_retries();
  end_last_stop(context, {});
  flush(context.sink);
  IndexSync{context}.finish();
}

// A copy brings rows that are not in the log, and a restore of the source can take those back too.
void mark_for_restores(const Context& context) {
  State& state = context.state;
  auto* detector = context.source.extension<RestoreDetector>();
  if (detector == nullptr || state.position.empty() || !state.needs_copy()) return;
  const Position marked = detector->with_restore_marker(state.position);
  if (marked == state.position) return;
  commit_alone(context, [&](Commit& commit) { state_store::put_position(commit.entry_changes(), marked); });
  state.position = marked;
}

bool waits_without_ids(const Table& table) { return table.mapping.has_no_ids() && table.awaits_plan(); }

// Many requests can come at once, and the log need not have a turn after each.
bool serve_requests(const Context& context) {
  const auto deadline = Clock::now() + std::min<Clock::duration>(200ms, context.settings.commit_interval);
  if (!serve_request(context)) return false;
  while (Clock::now() < deadline && serve_request(context)) {
  }
  return true;
}

// The copy, the tries of paused tables and the log take turns.
void copy_and_follow(const Context& context, const Position& head) {
  Copier copier{context};
  Follower follower{context, head};
  Resumer resumer{context};
  IndexSync index_sync{context};
  for (Clock::time_point next_check; !context.stop.stop_requested();) {
    const bool checks_requests = context.settings.once || Clock::now() >= next_check;
    const bool served = checks_requests && serve_requests(context);
    if (checks_requests && !served) next_check = Clock::now() + context.settings.request_interval;

    // A copy skips the statements before its start, and one of those may rename a column that is left out.
    if (std::ranges::any_of(context.state.active(), waits_without_ids)) follower.reach(context.source.head());
    end_last_stop(context, head);
    const bool has_copied = served || copier.round(follower.patience());
    if (resumer.work() || has_copied) {
      follower.reach(context.source.head());
    } else if (context.settings.once && !copier.has_work() && !resumer.has_work()) {
      follower.catch_up();
      if (copier.has_work()) continue;
      end_last_stop(context, head);
      index_sync.finish();
      break;
    } else if (follower.advance()) {
      index_sync.sync_if_due();
    }
  }
  follower.flush();
}

class Runner {
 public:
  Runner(const Endpoints& endpoints, Settings settings, PipelineClaim claim, PipelineMetrics& metrics)
      : endpoints_{endpoints}, settings_{std::move(settings)}, metrics_{metrics}, claim_{std::move(claim)} {}

  // False after a transient fault, once it is time to try again.
  bool try_once(bool reads_anew, const std::stop_token& stop) {
    const auto began = Clock::now();
    const liveness::ThreadScope counted{true};
    try {
      try {
        return attempt(reads_anew, stop);
      } catch (const IncompleteLogError&) {
        store_gap(stop);
        throw;
      }
    } catch (const DropRequested& request) {
      for (const auto& table : request.tables) settings_.selection.excluded_tables.emplace_back(table.text());
      return false;
    } catch (const Error& error) {
      if (error.remedy() == Remedy::resync && !settings_.copy) end_with(settings_.needs_copy(error.what()));
      if (!error.is_transient() && error.remedy() != Remedy::resync) end_with(error);
      // A topic is paused by ending its turn.
      if (error.remedy() == Remedy::postpone && settings_.is_topic) end_with(error);
      metrics_.note(error);
      if (Clock::now() - began > settings_.longest_back_off) back_off_ = settings_.first_back_off;
      gap_ = gap_ || error.remedy() == Remedy::resync;
      const bool is_repeat =
          std::exchange(last_fix_, error.fix()) == error.fix() && back_off_ > settings_.first_back_off;
      log::warn(
          error.reworded(error.remedy() == Remedy::resync
                             ? fmt::format("{}; resyncing every table", error.what())
                             : fmt::format("{}; trying again in {} ms", error.what(), back_off_.count()),
                         is_repeat ? "" : error.fix()));
    }
    sleep_for(back_off_, stop);
    back_off_ = std::min(back_off_ * 2, settings_.longest_back_off);
    return false;
  }

  const std::vector<Error>& unsynced() const { return unsynced_; }

 private:
  [[noreturn]] void end_with(const Error& error) const {
    if (has_claimed_ && error.remedy() != Remedy::stand_down && error.remedy() != Remedy::none)
      store_last_stop(endpoints_, claim_, error);
    throw Error{error};
  }

  // The pipeline's id is stored before the source keeps anything under it, so `drop` can always find that.
  void subscribe(Context& context, Subscription& subscription, bool is_first) const {
    if (settings_.snapshot) {
      if (!context.state.position.empty()) subscription.remove();
      return;
    }
    if (is_first) start_over(context, {});
    flush(context.sink);
    subscription.take_over();
    if (gap_ || context.state.position.empty()) subscription.renew();
    context.subscription = &subscription;
  }

  // Stores that every table needs a resync. It starts from the committed state, as the failed attempt may
  // have left a commit half done.
  void store_gap(const std::stop_token& stop) {
    const auto source = endpoints_.source();
    const auto sink = endpoints_.sink();
    auto state = state_store::load(sink->recover(claim_));
    if (!state) return;
    start_over({*source, *sink, settings_, *state, metrics_, stop}, state->position);
    flush(*sink);
  }

  // False if it has ended early, so that the next attempt can pause a table.
  bool attempt(bool reads_anew, const std::stop_token& stop) {
    const auto source = endpoints_.source();
    const auto sink = endpoints_.sink();
    // The source is reached first, so that a process which is cut off from it gives no heartbeat.
    const auto identity = source->identity();
    const StoredProgress progress = sink->recover(claim_);
    claim_.predecessor = claim_.process;
    has_claimed_ = true;
    auto stored = state_store::load(progress);
    if (stored) require_same_pipeline(*source, *stored, settings_);

    const bool is_first = !stored;
    State state = is_first ? State{.id = random_id(),
                                   .source_identity = identity,
                                   .changelog = settings_.changelog,
                                   .last_stop = state_store::last_stop(progress)}
                           : std::move(*stored);
    Context context{*source, *sink, settings_, state, metrics_, stop, nullptr, &pauser_, &unfinished_copies_};
    try {
      run(context, start(context, is_first, reads_anew));
      return true;
    } catch (const Error&) {
      if (!pauser_.take_over_error(context)) throw;
      is_restarting_ = true;
      return false;
    }
  }

  // Returns the source's head.
  Position start(Context& context, bool is_first, bool reads_anew) {
    Source& source = context.source;
    Sink& sink = context.sink;
    State& state = context.state;
    auto* subscription = logwake::subscribe(source, state.id, settings_.selection);
    if (subscription != nullptr) subscribe(context, *subscription, is_first);

    const Position head = source.head();
    const auto catalog = discover(source, settings_, sink.encoding(), &state);
    if (is_first && subscription == nullptr)
      state.position = settings_.start_at ? source.as<Seekable>().locate(*settings_.start_at) : head;
    // A pipeline that has only read snapshots has no place in the log.
    // A snapshot that has started again only to pause a table keeps what it has read.
    if (gap_ || (reads_anew && !(is_restarting_ && has_started_)) || state.position.empty() != head.empty() ||
        state.polls != settings_.polling.has_value())
      start_over(context, head);
    gap_ = false;
    pauser_.store_pauses(context);
    if (!state.watched) require_no_unseen_renames(state, settings_.selection, catalog);
    align_tables(context, catalog, head);
    mark_for_restores(context);
    flush(sink);
    has_started_ = true;
    keep_log_for_paused(context);
    return head;
  }

  void run(const Context& context, const Position& head) {
    const auto origin = settings_.snapshot ? "a snapshot" : context.state.position;
    if (!std::exchange(is_restarting_, false) && !settings_.is_topic)
      log::info(fmt::format("pipeline '{}' is running {}", settings_.name,
                            settings_.polling ? "by polling" : "from " + origin));
    metrics_.set(Activity::running);
    if (settings_.polling) {
      copy_and_poll(context);
    } else {
      settings_.snapshot ? copy_once(context) : copy_and_follow(context, head);
    }
    if (auto* buffered = context.sink.extension<BufferedCommits>()) buffered->finish(context.stop);
    if (!context.stop.stop_requested() && !settings_.is_topic) unsynced_ = unsynced_tables(context);
  }

  const Endpoints& endpoints_;
  Settings settings_;  // Without the tables that were dropped since the start.
  PipelineMetrics& metrics_;
  PipelineClaim claim_;
  bool has_claimed_ = false;
  bool has_started_ = false;
  bool gap_ = false;
  bool is_restarting_ = false;  // Only so as to pause a table.
  Pauser pauser_;
  UnfinishedCopies unfinished_copies_;
  std::string last_fix_;
  std::vector<Error> unsynced_;
  std::chrono::milliseconds back_off_ = settings_.first_back_off;
};

}  // namespace

std::vector<Error> run_pipeline(const Endpoints& endpoints, const Settings& settings,
                                const PipelineClaim& claim, PipelineMetrics& metrics,
                                const std::stop_token& stop) {
  Runner runner{endpoints, settings, claim, metrics};
  while (!stop.stop_requested() && !runner.try_once(settings.snapshot && !settings.polling, stop)) {
  }
  return runner.unsynced();
}

void await_requests(const Endpoints& endpoints, const Settings& settings, PipelineMetrics& metrics,
                    const std::stop_token& stop) {
  const auto sink = endpoints.sink();
  Settings stand_in = settings;
  stand_in.once = true;
  std::optional<Runner> runner;
  StopDetector detector;
  for (std::string owner; !stop.stop_requested(); sleep_for(100ms, stop)) {
    const bool has_request = !sink->next_request().empty();
    const StoredProgress stored = sink->progress();
    const State state = state_store::require(stored, settings.name);
    if (!detector.has_stopped(stored)) {
      const auto is_being_tried = [](const Table& table) {
        return table.pause && table.pause->stage != Pause::Stage::idle;
      };
      if (stored.running && !has_request && !state.needs_copy() &&
          std::ranges::none_of(state.tables | std::views::values, is_being_tried))
        return;
      continue;
    }

    // What the pipeline carries is for `run` to change.
    stand_in.selection = state.selection;
    if (std::exchange(owner, stored.owner) != stored.owner)
      runner.emplace(endpoints, stand_in, PipelineClaim{.process = owner, .predecessor = owner}, metrics);
    try {
      if (runner && runner->try_once(false, stop)) return;
    } catch (const Error& error) {
      if (error.remedy() != Remedy::stand_down) throw;
    }
  }
}

}  // namespace logwake
