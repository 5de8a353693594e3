#include "engine/pause/pauser.h"

#include "base/log.h"
#include "engine/commit.h"
#include "engine/pause/own_position.h"
#include "engine/state_store.h"
#include "engine/tables/lifecycle.h"
#include "engine/tables/phases.h"

namespace logwake {
namespace {

// A lock seldom lasts, and a replay costs far less than a resync. So even a mirror keeps the log for a while.
constexpr auto longest_postponement = 10min;

bool wants_replay(const Context& context, const Table& table, const Pause& pause) {
  if (!context.settings.copy) return true;
  if (std::holds_alternative<Waiting>(table.phase)) return false;
  // Where the log has to be kept, it has no rows of a table that is not followed.
  if (table.detached() && context.source.extension<LogKeeper>() != nullptr) return false;
  return context.settings.changelog ||
         (pause.cause.remedy() == Remedy::postpone && age_of(pause.since) < longest_postponement);
}

// Without the log, a mirror can still be resynced. A changelog would lose its history.
void keep_log_or_skip(Table& table, const TableFault& fault, Commit& commit) {
  const Context& context = commit.context();
  try {
    keep_log_for_paused(context);
  } catch (const Error& error) {
    if (error.remedy() != Remedy::intervene) throw;
    if (context.settings.changelog || !context.settings.copy) {
      throw Error{Remedy::intervene, fault.what() + std::string{"; it cannot be paused, as "} + error.what(),
                  fault.fix() + "; or " + error.fix()};
    }
    skip_waiting_changes(table, commit);
  }
}

void pause_table(Table& table, const TableFault& fault, Commit& commit) {
  const Context& context = commit.context();
  const auto& pause = phases::pause(table, fault, commit);
  if (pause.position && (fault.has_lost_log || !wants_replay(context, table, pause)))
    skip_waiting_changes(table, commit, fault.has_lost_log);
  if (pause.position) keep_log_or_skip(table, fault, commit);
  // A changelog's held writes are history, and a lock is no reason to give up a mirror's.
  if (!context.settings.changelog && context.settings.copy && fault.remedy() != Remedy::postpone)
    discard_held_writes(table, commit);

  // The guard on renames goes by the tables that it finds, and those may follow other sources by the next
  // try.
  if (!fault.former_names.empty())
    context.state.former_names[fault.source.name].insert_range(fault.former_names);
  state_store::put_pipeline(commit.entry_changes(), context.state);
  state_store::put_position(commit.entry_changes(), context.state.position);
}

// In place, as callers hold references to the tables.
void read_tables_back(const Context& context) {
  State& state = context.state;
  State stored = state_store::require(context.sink.progress(), context.settings.name);
  std::erase_if(state.tables, [&](const auto& entry) { return !stored.tables.contains(entry.first); });
  for (auto& [number, table] : stored.tables) {
    table.background_copy = std::move(state.tables[number].background_copy);
    state.tables[number] = std::move(table);
  }
  state.shared_sequence() = stored.sequence;
}

}  // namespace

bool Pauser::guard(const SourceTable& source, int number, const std::function<void()>& work) {
  return note_fault_of([&] { work_on(source, number, work); });
}

bool Pauser::guard_together(Sink& sink, const std::function<void()>& work) {
  return note_fault_of([&] {
    try {
      work();
    } catch (const TableFault&) {
      throw;
    } catch (const IncompleteLogError&) {
      throw;
    } catch (const Error& error) {
      // A sink that holds refused writes back names only the first of their tables.
      const bool names_all_at_fault = error.table() && sink.extension<HeldWrites>() == nullptr;
      if (names_all_at_fault || !can_be_confined(Error{error.remedy(), error.what()})) throw;
      may_share_commits_ = false;
      throw Error{Remedy::retry, error.what()};
    }
  });
}

bool Pauser::note_fault_of(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (!can_be_confined(error)) throw;
    const std::scoped_lock lock{mutex_};
    noted_.push_back(std::current_exception());
    return false;
  }
}

void Pauser::locate_noted(const Context& context) {
  for (const auto& thrown : std::exchange(noted_, {})) {
    auto fault = locate_fault(context, thrown);
    if (!fault) std::rethrow_exception(thrown);
    if (!context.settings.pauses_tables) throw Error{*fault};
    if (std::ranges::contains(located_, fault->table(), &Error::table)) continue;
    located_.push_back(std::move(*fault));
    has_new_fault_ = true;
  }
}

bool Pauser::settle(const Context& context) {
  if (noted_.empty()) return false;
  if (!context.settings.pauses_tables) std::rethrow_exception(std::exchange(noted_, {}).front());
  locate_noted(context);
  if (!flush(context.sink)) throw Error{Remedy::retry, "a write that failed has taken others with it"};
  read_tables_back(context);
  store_pauses(context);
  return true;
}

bool Pauser::take_over_error(const Context& context) {
  try {
    throw;
  } catch (const Error& error) {
    // A fault that was noted can make the sink fail the next write, whatever its table.
    if (error.remedy() != Remedy::retry) noted_.push_back(std::current_exception());
  }
  locate_noted(context);
  return std::exchange(has_new_fault_, false);
}

void Pauser::store_pauses(const Context& context) {
  const auto committed_tables = std::ssize(context.state.tables);
  for (const auto& fault : located_) {
    Commit commit{context};
    Table& table = fault.number != 0 && fault.number <= committed_tables
                       ? context.state.tables.at(fault.number)
                       : TableLifecycle{context}.reserve(fault.source);
    const auto earlier = table.pause.transform([](const Pause& pause) { return pause.cause; });
    pause_table(table, fault, commit);
    commit.submit();
    log_pause(fault, earlier);
    back_off(table).note_failure(fault, context.settings);
    context.metrics.note_table_fault(table.source.name, fault);
  }
  flush(context.sink);
  located_.clear();
  has_new_fault_ = false;
  keep_log_for_paused(context);
}

void log_pause(const Error& cause, const std::optional<Error>& earlier) {
  if (earlier && log::redact(earlier->what()) == log::redact(cause.what())) return;
  const Error told = cause.reworded(
      cause.what() + std::string{". The table is paused and will be tried again, while the others go on"});
  cause.remedy() == Remedy::postpone ? log::warn(told) : log::error(told);
}

bool confine(const Context& context, const SourceTable& source, int number,
             const std::function<void()>& work) {
  context.pauser->guard(source, number, work);
  return !context.pauser->settle(context);
}

}  // namespace logwake
