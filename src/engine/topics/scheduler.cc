#include "engine/topics/scheduler.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/future.h"
#include "base/liveness.h"
#include "base/log.h"
#include "base/random_id.h"
#include "engine/commands/check.h"
#include "engine/pause/last_stop.h"
#include "engine/pause/pauser.h"
#include "engine/pipeline.h"
#include "engine/status/unsynced_tables.h"
#include "engine/topics/rename_guard.h"
#include "model/fixes.h"

namespace logwake {
namespace {

constexpr auto tick = 20ms;
constexpr auto report_interval = 200ms;
constexpr auto listing_interval = 500ms;
constexpr int rest_after_listing = 10;  // A large cluster is listed less often.
constexpr auto rest_after_fault = 2s;   // By then, the share is known anew.
constexpr auto shortest_turn = 10s;
constexpr auto longest_start = 60s;

// An idle topic still has to store, now and then, that it has missed nothing.
constexpr auto idle_turn_interval = 2min;

// What this process knows of one topic.
struct ScheduledTopic {
  std::string log_end;                     // As last listed. It changes whenever the log grows.
  std::optional<std::string> synced_with;  // The `log_end` that the sink has caught up with.
  bool is_checked = false;
  Clock::time_point not_before;
  Clock::time_point ended;
  PipelineMetrics metrics;
  std::optional<Error> pause;  // Its cause.
  TableBackOff back_off;

  // These describe the topic's current turn.
  std::string log_end_at_start;
  bool is_endless = false;
  Clock::time_point began;
  std::optional<Clock::time_point> working_since;
  std::stop_source stop;
  std::future<void> turn;

  ScheduledTopic() = default;
  ScheduledTopic(const ScheduledTopic&) = delete;
  ScheduledTopic& operator=(const ScheduledTopic&) = delete;
  ~ScheduledTopic() { stop.request_stop(); }
};

bool is_ready(const TopicPipeline& topic, ScheduledTopic& state,
              const std::function<void()>& check_for_rename) {
  if (!topic.can_start()) return false;
  if (state.is_checked) return true;
  check_for_rename();
  const CheckResult result = check(topic.endpoints, topic.settings, CheckDepth::start);
  for (const auto& problem : result.problems | std::views::drop(1)) log::error(problem);
  if (!result.problems.empty()) throw Error{result.problems.front()};
  for (const auto& notice : result.notices) log::info(notice);
  return state.is_checked = true;
}

void take_turn(const TopicPipeline& topic, ScheduledTopic& state,
               const std::function<void()>& check_for_rename) {
  const liveness::ThreadScope counted{true};
  try {
    if (!is_ready(topic, state, check_for_rename)) return;
  } catch (const Error& error) {
    // A process that cannot run the topic must not fence one that can.
    const auto stored =
        can_be_confined(error) ? std::optional{topic.endpoints.sink()->progress()} : std::nullopt;
    if (stored && !stored->running)
      store_last_stop(
          topic.endpoints,
          {.process = stored->owner.empty() ? random_id() : stored->owner, .predecessor = stored->owner},
          error);
    throw;
  }
  try {
    const auto owner = topic.endpoints.sink()->progress().owner;
    run_pipeline(topic.endpoints, topic.settings, {.process = random_id(), .predecessor = owner},
                 state.metrics, state.stop.get_token());
  } catch (const Error& error) {
    if (error.remedy() != Remedy::stand_down || topic.endpoints.sink()->progress().owner.empty()) throw;
    throw Error{Remedy::retry, fmt::format("another process has taken '{}'", topic.settings.name)};
  }
}

class Worker {
 public:
  Worker(const TopicEndpoints& endpoints, const Settings& settings, PipelineMetrics& metrics)
      : endpoints_{endpoints},
        settings_{settings},
        metrics_{metrics},
        membership_{settings.once || endpoints.group.empty() ? nullptr
                                                             : endpoints.topics->join(endpoints.group)} {}

  std::vector<Error> run(const std::stop_token& stop) {
    const liveness::ThreadScope counted{true};
    while (!stop.stop_requested()) {
      if (Clock::now() >= next_listing_ && (!settings_.once || !share_)) list();
      int busy = 0;
      for (auto& [table, state] : topics_) busy += check_turn(table, state) ? 1 : 0;
      for (const auto& table : due() | std::views::take(std::max(settings_.workers - busy, 0))) start(table);
      if (Clock::now() >= next_report_) report();
      liveness::note_progress(busy == 0);
      const auto is_done = [&](const TableName& table) {
        return topics_[table].synced_with || is_given_up(topics_[table]);
      };
      if (settings_.once && share_ && std::ranges::all_of(*share_, is_done)) break;
      sleep_for(tick, stop);
    }
    for (auto& state : topics_ | std::views::values) state.stop.request_stop();
    for (auto& state : topics_ | std::views::values) {
      if (state.turn.valid()) state.turn.wait();
    }
    report();
    return stop.stop_requested() ? std::vector<Error>{} : paused_topics();
  }

 private:
  std::vector<Error> paused_topics() const {
    std::vector<Error> errors;
    for (const auto& [table, state] : topics_) {
      if (state.pause) errors.push_back(paused_error(table, *state.pause));
    }
    return errors;
  }

  bool is_given_up(const ScheduledTopic& state) const {
    return settings_.once && state.pause && !state.back_off.awaits_lock(*state.pause);
  }

  void list() {
    const auto began = Clock::now();
    try {
      std::set<TableName> wanted;
      for (const auto& [table, log_end] : selected_topics(endpoints_.topics->list(), settings_.selection)) {
        wanted.insert(table);
        topics_[table].log_end = log_end;
      }
      for (const auto& table : std::exchange(listed_, wanted)) {
        if (!wanted.contains(table)) report_loss(table);
      }
      listed_at_ = std::chrono::system_clock::now();
      next_listing_ = Clock::now() + std::clamp<Clock::duration>((Clock::now() - began) * rest_after_listing,
                                                                 listing_interval, 10 * listing_interval);
      const auto share = membership_ ? membership_->share_of(wanted) : wanted;
      if (share) listing_metrics_.set(Activity::running);
      if (!share || share == share_) return;
      log::info(fmt::format("pipeline '{}' is running {} of its {} tables here", settings_.name,
                            share->size(), wanted.size()));
      share_ = share;
    } catch (const Error& error) {
      if (error.remedy() != Remedy::retry) throw;
      listing_metrics_.note(error);
      log::warn(error.reworded(fmt::format("{}; trying again", error.what())));
      next_listing_ = Clock::now() + rest_after_fault;
    }
  }

  // Only warns, so that the other topics go on.
  void report_loss(const TableName& table) {
    const Error error{
        Remedy::intervene,
        fmt::format("the log of {} is gone from the source, so its rows in the sink no longer change",
                    table.text()),
        run_drop_table(table)};
    topics_[table].metrics.note(error);
    log::warn(error.about(table));
  }

  bool takes_turns() const { return share_ && std::cmp_greater(share_->size(), settings_.workers); }

  // Finishes the topic's turn if it has ended, and stops one that is overdue. True if it is still running.
  bool check_turn(const TableName& table, ScheduledTopic& state) {
    const bool is_ours = share_ && share_->contains(table);
    // Another process may leave the topic further behind than `synced_with` shows.
    if (!is_ours) state.synced_with.reset();
    if (!state.turn.valid()) return false;
    if (!is_pending(state.turn)) {
      finish_turn(table, state);
      return false;
    }
    const auto now = Clock::now();
    if (!state.working_since && state.metrics.read().activity == Activity::running) state.working_since = now;
    const auto length = std::max<Clock::duration>(shortest_turn, 3 * settings_.commit_interval);
    const bool is_overdue =
        state.is_endless || now > state.working_since.value_or(state.began + longest_start) + length;
    if (!is_ours || (takes_turns() && is_overdue && !settings_.once)) state.stop.request_stop();
    return true;
  }

  void finish_turn(const TableName& table, ScheduledTopic& state) const {
    state.ended = Clock::now();
    state.not_before = state.began + settings_.commit_interval;
    state.synced_with.reset();
    state.metrics.set(Activity::starting);
    try {
      state.turn.get();
      if (!state.stop.stop_requested()) state.synced_with = state.log_end_at_start;
      state.pause.reset();
      state.back_off.note_success();
    } catch (const Error& error) {
      if (settings_.pauses_tables && can_be_confined(error)) {
        pause_topic(table, state, error);
        return;
      }
      if (!error.is_transient()) throw;
      state.metrics.note(error);
      log::warn(error.reworded(fmt::format("{}; trying again while it is this process's", error.what())));
      state.not_before = state.ended + rest_after_fault;
    }
  }

  void pause_topic(const TableName& table, ScheduledTopic& state, const Error& error) const {
    const Error cause = error.table() ? error : error.about(settings_.selection.destination(table));
    log_pause(cause, std::exchange(state.pause, cause));
    state.back_off.note_failure(cause, settings_);
    state.metrics.update([&](MetricValues& values) {
      values.fault = {cause};
      ++values.faults;
    });
  }

  // The topics that need a turn. Those that have waited longest come first.
  std::vector<TableName> due() {
    std::vector<TableName> tables;
    const auto now = Clock::now();
    for (const auto& table : share_.value_or(std::set<TableName>{})) {
      const ScheduledTopic& state = topics_[table];
      const bool is_idle =
          state.synced_with == state.log_end && (settings_.once || now < state.ended + idle_turn_interval);
      const bool rests = now < state.not_before || !state.back_off.is_due() || is_given_up(state);
      if (!state.turn.valid() && !rests && !is_idle) tables.push_back(table);
    }
    std::ranges::stable_sort(tables, {}, [&](const TableName& table) { return topics_[table].ended; });
    return tables;
  }

  void start(const TableName& table) {
    ScheduledTopic& state = topics_[table];
    TopicPipeline topic{endpoints_, settings_, table};
    topic.settings.once = settings_.once || takes_turns();
    state.log_end_at_start = state.log_end;
    state.is_endless = !topic.settings.once;
    state.began = Clock::now();
    state.working_since.reset();
    state.stop = {};
    const auto check_for_rename = [this, table] { require_options_follow(endpoints_, settings_, table); };
    state.turn =
        std::async(std::launch::async, take_turn, std::move(topic), std::ref(state), check_for_rename);
  }

  void report() {
    MetricValues sum = listing_metrics_.read();
    bool is_lag_known = true;
    for (auto& [table, state] : topics_) {
      if (!state.turn.valid() && state.synced_with == state.log_end) state.metrics.reach(listed_at_);
      const MetricValues topic = state.metrics.read();
      sum.tables[table] = {.changes = topic.changes, .fault = topic.fault};
      sum.changes += topic.changes;
      sum.raw_values += topic.raw_values;
      sum.faults += topic.faults;
      if (topic.fault && (!sum.fault || topic.fault->time > sum.fault->time)) sum.fault = topic.fault;
      if (!share_ || !share_->contains(table)) continue;
      sum.tables[table].lag = topic.lag();
      if (topic.activity == Activity::retrying) sum.activity = Activity::retrying;
      if (topic.as_of) sum.as_of = std::min(*topic.as_of, sum.as_of.value_or(WallTime::max()));
      is_lag_known = is_lag_known && topic.as_of;
    }
    if (!is_lag_known) sum.as_of.reset();
    metrics_.update([&](MetricValues& values) {
      sum.refused_reload = values.refused_reload;
      values = std::move(sum);
    });
    next_report_ = Clock::now() + report_interval;
  }

  const TopicEndpoints& endpoints_;
  const Settings& settings_;
  PipelineMetrics& metrics_;
  std::unique_ptr<Membership> membership_;
  std::set<TableName> listed_;
  std::optional<std::set<TableName>> share_;
  std::map<TableName, ScheduledTopic> topics_;
  PipelineMetrics listing_metrics_;
  WallTime listed_at_;
  Clock::time_point next_listing_;
  Clock::time_point next_report_;
};

}  // namespace

std::vector<Error> run_topics(const TopicEndpoints& endpoints, const Settings& settings,
                              PipelineMetrics& metrics, const std::stop_token& stop) {
  return Worker{endpoints, settings, metrics}.run(stop);
}

}  // namespace logwake
