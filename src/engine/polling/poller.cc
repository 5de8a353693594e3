#include "engine/polling/poller.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include <fmt/format.h>

#include "base/cadence.h"
#include "base/clock.h"
#include "base/liveness.h"
#include "base/log.h"
#include "engine/apply/row_fetcher.h"
#include "engine/commands/requests.h"
#include "engine/copier.h"
#include "engine/copy/throttled_scan.h"
#include "engine/pause/last_stop.h"
#include "engine/pause/pauser.h"
#include "engine/pause/resumer.h"
#include "engine/polling/change_detector.h"
#include "engine/tables/align_tables.h"
#include "engine/tables/discovery.h"
#include "engine/tables/index_sync.h"

namespace logwake {
namespace {

// A pass works for this long at a time, and then rests three times as long as it worked.
constexpr auto work_period = 200ms;
constexpr int rest_after_work = 3;
constexpr int rest_after_discovery = 20;

class Poller {
 public:
  explicit Poller(const Context& context)
      : context_{context},
        settings_{context.settings},
        polling_{context.settings.polling.value_or(Polling{})},
        detector_{context},
        copier_{context,
                detector_.uses_log() ? std::bind_front(&ChangeDetector::observe, &detector_) : Observer{}},
        index_sync_{context} {}

  void run_once() {
    follow_catalog();
    std::set<int> passed;
    do {
      while (!stopping() && (serve() || copier_.has_work() || resumer_.has_work())) {
        const bool has_tried = resume();
        if (!copy() && !has_tried) sleep_for(10ms, context_.stop);
      }
      for (Table& table : tables()) {
        if (!table.is_in_sync() || stopping() || passed.contains(table.number)) continue;
        confined(table, [&] {
          start_pass(table);
          work_on_pass(Clock::time_point::max());
          passed.insert(table.number);
        });
      }
    } while (!stopping() && resumer_.has_work());
    resumer_.finish_retries();
    end_last_stop(context_, {});
    flush(context_.sink);
    index_sync_.finish();
  }

  void run() {
    while (!stopping()) {
      const bool busy = take_turn();
      const auto now = Clock::now();
      if (now >= next_flush_) {
        Commit{context_}.submit();  // An idle process learns by this that it has been replaced.
        flush(context_.sink);
        next_flush_ = now + settings_.commit_interval;
      }
      const auto next = std::min({next_poll_, discovering_.next(), next_flush_, next_request_,
                                  pass_ ? passing_.next() : next_poll_});
      if (!busy && next > now)
        sleep_for(std::chrono::ceil<std::chrono::milliseconds>(next - now), context_.stop);
    }
    flush(context_.sink);
  }

 private:
  struct Pass {
    int table;
    std::deque<Chunk> chunks;
    std::int64_t began = unix_milliseconds();
    std::size_t rows = 0;
  };

  bool stopping() const { return context_.stop.stop_requested(); }
  std::vector<std::reference_wrapper<Table>> tables() const {
    return {std::from_range, context_.state.active()};
  }

  bool has_table_to_block() const {
    const auto catalog = discover(context_.source, settings_, context_.encoding(), &context_.state);
    return std::ranges::any_of(catalog, [&](const Discovered& found) {
      return found.blocked && context_.scope().find(found.table.id) != nullptr;
    });
  }

  // A read can be the first to meet a table's obstacle, and the table is then blocked and not paused.
  void confined(Table& table, const std::function<void()>& work) {
    const auto unless_blocked = [&] {
      try {
        work();
      } catch (const Error& error) {
        if (error.remedy() != Remedy::intervene || !has_table_to_block()) throw;
        throw Error{Remedy::retry, error.what()};
      }
    };
    if (confine(context_, table, unless_blocked)) return;
    if (pass_ && pass_->table == table.number) pass_.reset();
  }

  void discard_paused() {
    for (const auto& table : context_.state.tables | std::views::values) {
      if (table.is_set_aside()) detector_.discard(table);
    }
  }

  bool resume() {
    discard_paused();
    if (!resumer_.work()) return false;
    catalog_.reset();
    return true;
  }

  // True if there is more to do at once.
  bool take_turn() {
    bool busy = false;
    if (Clock::now() >= next_request_) {
      busy = serve();
      next_request_ = Clock::now() + (busy ? 0ms : settings_.request_interval);
    }
    liveness::note_progress();
    busy = resume() || busy;
    discovering_.run_if_due([&] { follow_catalog(); });
    end_last_stop(context_, {});
    if (const auto began = Clock::now(); began >= next_poll_) {
      const auto asked = std::chrono::system_clock::now();
      bool has_more = false;
      for (Table& table : tables()) {
        if (table.is_in_sync()) confined(table, [&] { has_more = tail(table) || has_more; });
      }
      if (!has_more) context_.metrics.reach(asked);
      // A cursor with no index is slow to find nothing.
      next_poll_ = has_more ? began
                            : began + std::max<Clock::duration>(polling_.interval,
                                                                (Clock::now() - began) * rest_after_work);
    }
    // Between passes the sink keeps rows that are gone, which could clash in a unique index.
    if (may_sync_indexes_ && index_sync_.sync_if_due()) may_sync_indexes_ = false;
    if (passing_.is_due() && !pass_) start_due_pass();
    if (passing_.is_due() && pass_) {
      confined(context_.state.tables.at(pass_->table),
               [&] { passing_.run([&] { work_on_pass(Clock::now() + work_period); }); });
    }
    return (copier_.has_work() && copy()) || busy;
  }

  bool copy() {
    for (const Table& table : tables()) {
      if (table.needs_copy()) detector_.forget(table);
    }
    may_sync_indexes_ = true;
    const bool has_worked = copier_.round();
    discard_paused();
    detector_.remove_obsolete();
    return has_worked;
  }

  bool serve() { return serve_request(context_, std::bind_front(&ChangeDetector::observe, &detector_)); }

  // With no log to tell what became of a table, one that has another name or id is a new one.
  void follow_catalog() {
    const auto catalog = discover(context_.source, settings_, context_.encoding(), &context_.state);
    std::vector<SourceTable> found;
    std::vector<Error> blocked;
    for (const auto& each : catalog) {
      if (!settings_.selection.includes(each.table.name)) continue;
      (each.blocked && each.obstacle) ? blocked.push_back(*each.obstacle) : found.push_back(each.table);
    }
    if (catalog_ == found && blocked_ == blocked.size()) return;
    blocked_ = blocked.size();
    for (const auto& obstacle : blocked)
      log::warn(obstacle.reworded(std::string{"blocked: "} + obstacle.what()));
    for (Table& table : tables()) {
      if (table.detached() || !std::ranges::contains(found, table.source)) detector_.detach(table);
    }
    context_.state.watched = false;
    align_tables(context_, catalog, {});
    catalog_ = std::move(found);
  }

  // Reads the rows beyond the table's cursor. True if more are waiting.
  bool tail(Table& table) {
    auto& cursor = std::get<Attached>(table.phase).start.view;
    auto recent = context_.source.as<Pollable>().poll(table.source, cursor);
    if (recent.cursor == cursor) return false;
    fetch_naming_row(context_.source, table.read_request(),
                     std::vector<std::string_view>{std::from_range, recent.keys}, {},
                     [&](const Batch& found) { detector_.see_rows(table, found); });
    cursor = std::move(recent.cursor);
    store(table);
    return recent.has_more;
  }

  void store(const Table& table) const {
    commit_alone(context_, [&](Commit& commit) { commit.store(table); });
  }

  void start_due_pass() {
    const auto waiting_since = [](const Table& table) {
      return table.is_in_sync() ? std::get<Attached>(table.phase).polled.passed_at
                                : std::numeric_limits<std::int64_t>::max();
    };
    auto all = tables();
    const auto oldest = std::ranges::min_element(all, {}, waiting_since);
    if (oldest == all.end() ||
        waiting_since(*oldest) > unix_milliseconds() - polling_.reconcile_every.count())
      return;
    // The table stays due, but behind the others, in case its pass cannot finish between two restarts.
    Table& table = *oldest;
    if (!table.pause)
      std::get<Attached>(table.phase).polled.passed_at =
          unix_milliseconds() - polling_.reconcile_every.count();
    store(table);
    confined(table, [&] { start_pass(table); });
  }

  void start_pass(Table& table) {
    detector_.start_pass(table);
    const auto plan = context_.source.as<TableScanner>().split(
        context_.compiled(table)->filter.scan_request(table.source), 1);
    pass_ = {.table = table.number, .chunks = {std::from_range, plan.chunks}};
  }

  void work_on_pass(Clock::time_point deadline) {
    const auto has_time = [&] { return Clock::now() < deadline && !stopping(); };
    while (pass_ && has_time()) {
      Pass& pass = *pass_;
      Table& table = context_.state.tables.at(pass.table);
      if (!table.is_in_sync() || table.is_set_aside()) {
        pass_.reset();
      } else if (!detector_.is_in_pass(table)) {
        start_pass(table);
      } else if (!pass.chunks.empty()) {
        scan_next(table, pass, has_time);
      } else if (!detector_.sweep(table)) {
        std::get<Attached>(table.phase).polled.passed_at = pass.began;
        store(table);
        log::info(table.name(), fmt::format("reconciled {} rows", pass.rows));
        may_sync_indexes_ = true;
        pass_.reset();
      }
    }
  }

  void scan_next(Table& table, Pass& pass, const std::function<bool()>& has_time) {
    std::optional<Chunk> rest;
    scan(context_.source, settings_, context_.compiled(table)->filter.scan_request(table.source),
         pass.chunks.front(), {}, [&](const Piece& piece) {
           detector_.see_rows(table, piece.rows);
           pass.rows += piece.rows.size();
           rest = piece.rest;
           return has_time() && detector_.is_in_pass(table);
         });
    pass.chunks.pop_front();
    if (rest) pass.chunks.push_front(*rest);
  }

  const Context& context_;
  const Settings& settings_;
  Polling polling_;
  ChangeDetector detector_;
  Copier copier_;
  IndexSync index_sync_;
  Resumer resumer_{context_};
  std::optional<std::vector<SourceTable>> catalog_;
  std::size_t blocked_ = 0;
  std::optional<Pass> pass_;
  bool may_sync_indexes_ = false;
  Cadence discovering_{polling_.interval, rest_after_discovery};
  Cadence passing_{{}, rest_after_work};
  Clock::time_point next_poll_;
  Clock::time_point next_request_;
  Clock::time_point next_flush_;
};

}  // namespace

void copy_and_poll(const Context& context) {
  Poller poller{context};
  context.settings.once ? poller.run_once() : poller.run();
}

}  // namespace logwake
