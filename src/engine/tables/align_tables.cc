#include "engine/tables/align_tables.h"

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "base/log.h"
#include "engine/pause/pauser.h"
#include "engine/state_store.h"
#include "engine/tables/discovery.h"
#include "engine/tables/lifecycle.h"
#include "engine/tables/phases.h"
#include "engine/tables/rename_guard.h"
#include "rows/apply_options.h"

namespace logwake {
namespace {

void await_logged(const Context& context, const SourceTable& source) {
  const auto deadline = Clock::now() + 500ms;
  while (context.subscription != nullptr && !context.subscription->add(source)) {
    const bool has_obstacle =
        context.source.describe(source)
            .transform([](const Discovered& found) { return found.obstacle.has_value(); })
            .value_or(true);
    if (context.stop.stop_requested() || has_obstacle || Clock::now() > deadline) {
      throw Error{has_obstacle ? Remedy::retry : Remedy::postpone,
                  "the log does not carry " + source.name.text() + " yet",
                  "none is needed; it will once the transactions that were writing to it have ended"};
    }
    sleep_for(context.settings.first_back_off, context.stop);
  }
}

class TableAligner {
 public:
  explicit TableAligner(const Context& context) : context_{context}, lifecycle_{context} {}

  // A sink can lock only so many tables at once, so this takes several commits. Until the last, no
  // selection counts as watched, so after a crash the next attempt finds the rest in the catalog.
  void run(std::span<const Discovered> catalog, const Position& head) {
    // For the sake of a paused table the log may have passed others by, which only its try would have
    // attached.
    const bool ends_pause = std::ranges::any_of(
        state_.tables | std::views::values, std::bind_front(&TableAligner::is_paused_and_unselected, this));
    const auto watched = state_.watched && !ends_pause ? std::optional{state_.selection} : std::nullopt;
    if (watched != selection_) {
      set_watched(false);
      // All at once, before attaching a table forgets which source it had.
      for (const auto& found : catalog) {
        if (is_wanted(found))
          confine(context_, found.table, 0,
                  [&] { require_exclusions_follow(state_, selection_, found.table); });
      }
    }
    std::vector<TableName> stored;
    for (const auto& table : state_.active()) {
      if (!std::holds_alternative<Missing>(table.phase)) stored.push_back(table.name());
    }
    const SinkTableStates sink{context_.sink, stored};
    for (auto& table : state_.tables | std::views::values) {
      if (is_paused_and_unselected(table)) end_pause(table);
      if (!table.is_set_aside()) confine(context_, table, [&] { follow_table(table, catalog, sink); });
    }
    for (const auto group : catalog | std::views::chunk(context_.pauser->most_tables_together()))
      attach_new(group, catalog, watched, head);
    for (auto& table : state_.active()) {
      confine(context_, table, [&] {
        if (!was_dropped_unwatched(table, catalog)) return;
        commit_alone(context_,
                     [&](Commit& commit) { TableLifecycle::empty(table, state_.position, commit); });
      });
    }
    note_found_names(catalog);
    set_watched(true);
  }

  void follow_table(Table& table, std::span<const Discovered> catalog, const SinkTableStates& sink) const {
    if (!std::holds_alternative<Missing>(table.phase)) follow_sink(table, sink);
    if (!table.detached()) follow_selection(table);
    const auto found =
        std::ranges::find_if(catalog, [&](const auto& each) { return each.table.id == table.source.id; });
    if (!table.detached() && found != catalog.end()) follow_inherited_exclusions(table, *found);
  }

 private:
  bool is_wanted(const Discovered& found) const {
    return is_followable(found, selection_) && context_.scope().admits(found.table);
  }

  bool is_paused_and_unselected(const Table& table) const {
    return table.pause && !is_selected(table, selection_, context_.encoding());
  }

  void end_pause(Table& table) const {
    commit_alone(context_, [&](Commit& commit) {
      if (!table.detached()) phases::detach(table, commit);
      phases::resume(table, commit);
    });
  }

  void note_found_names(std::span<const Discovered> catalog) const {
    for (const auto& pattern : selection_.patterns) {
      const auto matches = [&](const auto& found) { return pattern.matches(found.table.name); };
      if (pattern.is_name() && std::ranges::any_of(catalog, matches))
        state_.found_names.insert(pattern.text());
    }
  }

  void set_watched(bool watched) const {
    const Settings& settings = context_.settings;
    // An option of the source that is gone now may have been a filter.
    const auto is_gone = [&](const auto& option) {
      return !option.second.empty() && !std::ranges::contains(settings.source_options, option);
    };
    if (!state_.copies || !settings.copy || settings.filters_log ||
        std::ranges::any_of(state_.source_options, is_gone))
      state_.may_lack_rows = true;
    state_.selection = selection_;
    state_.source_options = settings.source_options;
    state_.copies = settings.copy;
    state_.watched = watched;
    commit_alone(context_, [&](Commit& commit) {
      state_store::put_pipeline(commit.entry_changes(), state_);
      state_store::put_position(commit.entry_changes(), state_.position);
    });
  }

  // The faults of a table that is not selected do not count, so that leaving it out ends them.
  void follow_sink(Table& table, const SinkTableStates& sink) const {
    if (context_.sink.extension<StoredTables>() == nullptr) return;
    const bool is_wanted = !table.detached() && is_selected(table, selection_, context_.encoding());
    SinkTableState found{};
    try {
      found = sink.of(table.name());
    } catch (const Error& error) {
      if (!can_be_confined(error) || is_selected(table, selection_, context_.encoding())) throw;
      return;
    }
    if (found == SinkTableState::absent) {
      if (is_wanted && !table.pause)
        log::warn(table.name(), "it is gone from the sink, and will be copied afresh");
      commit_alone(context_, [&](Commit& commit) {
        phases::mark_missing(table, commit);
        if (is_wanted) phases::await_copy(lifecycle_.attach(table.source, table.named_at, commit), commit);
      });
    } else if (found == SinkTableState::rolled_back && is_wanted) {
      log::warn(table.name(), "it was rolled back in the sink, and will be resynced");
      commit_alone(context_, [&](Commit& commit) {
        phases::await_copy(table, commit);
        // The table's columns may have been rolled back too.
        if (auto* alterer = commit.transaction().extension<TableAlterer>())
          alterer->alter(table.mapping.schema, table.mapping.schema);
      });
    } else if (found == SinkTableState::trimmed && is_wanted && context_.settings.polling &&
               !table.needs_copy()) {
      log::info(table.name(), "it no longer shows polling all that it has written, and will be resynced");
      commit_alone(context_, [&](Commit& commit) { phases::await_copy(table, commit); });
    }
  }

  void follow_selection(Table& table) const {
    const TableName& name = table.source.name;
    if (!is_selected(table, selection_, context_.encoding())) {
      log::info(table.name(), "it is no longer selected, and keeps its rows");
      commit_alone(context_, [&](Commit& commit) { phases::detach(table, commit); });
    } else if (selection_.options(name) != table.mapping.options) {
      log::info(table.name(), "it has new options");
      commit_alone(context_, [&](Commit& commit) {
        lifecycle_.attach(table.source, table.named_at, commit);
        if (context_.settings.copy) phases::await_copy(table, commit);
      });
    } else if (selection_.partitioning(name) != table.mapping.schema.partition_by) {
      commit_alone(context_,
                   [&](Commit& commit) { lifecycle_.attach(table.source, table.named_at, commit); });
    }
  }

  // Columns that another table's options leave out go before the log is read, as with the table's own
  // options.
  void follow_inherited_exclusions(Table& table, const Discovered& found) const {
    if (!inherits_exclusions(found)) return;
    const auto schema = with_inherited_exclusions(*table.mapping.source_schema, *found.schema);
    if (!schema) return;
    const Encoding& encoding = context_.encoding();
    auto mapping = encoding.follow_with_options(table.mapping, {.table = table.source, .schema = schema});
    commit_alone(context_, [&](Commit& commit) {
      if (!mapping) {
        phases::detach(table, commit);
      } else if (!context_.settings.copy || encoding.keeps_rows_exact(table.mapping, *mapping)) {
        commit.set_mapping(table, std::move(*mapping));
      } else {
        phases::await_copy(table, commit);
      }
    });
  }

  // Those that have to wait for the source, or to alter a table that others may read, get a commit each. So
  // do the rest after a fault.
  void attach_new(std::span<const Discovered> group, std::span<const Discovered> catalog,
                  const std::optional<Selection>& watched, const Position& head) const {
    const auto attach = [&](const Discovered& found, const TableLifecycle& lifecycle,
                            std::optional<Commit>& commit) {
      if (is_new(found, catalog, watched))
        attach_found(lifecycle, found.table, head, commit ? *commit : commit.emplace(context_));
    };
    const auto together = attachable_together(group, watched);
    context_.pauser->guard_together(context_.sink, [&] {
      const TableLifecycle lifecycle{context_, together};
      std::optional<Commit> commit;
      for (const auto& source : together)
        work_on(source, 0, [&] { attach({.table = source}, lifecycle, commit); });
      if (commit) commit->submit();
    });
    context_.pauser->settle(context_);
    for (const auto& found : group) {
      confine(context_, found.table, 0, [&] {
        std::optional<Commit> commit;
        attach(found, lifecycle_, commit);
        if (commit) commit->submit();
      });
    }
  }

  std::vector<SourceTable> attachable_together(std::span<const Discovered> group,
                                               const std::optional<Selection>& watched) const {
    std::vector<SourceTable> tables;
    std::vector<TableName> names;
    for (const auto& found : group) {
      if (!is_wanted(found) || state_.find(found.table.id) != nullptr ||
          is_brought_by_log(found.table, watched))
        continue;
      tables.push_back(found.table);
      names.push_back(destination(found.table.name, selection_, context_.encoding()));
    }
    if (tables.size() < 2 || !context_.settings.copy) return {};
    const SinkTableStates sink{context_.sink, names};
    std::erase_if(tables, [&](const SourceTable& source) {
      const auto name = destination(source.name, selection_, context_.encoding());
      return state_.table_named(name) == nullptr &&
             sink.known(name).value_or(SinkTableState::absent) != SinkTableState::absent;
    });
    return tables;
  }

  bool is_brought_by_log(const SourceTable& source, const std::optional<Selection>& watched) const {
    return watched && watched->includes(source.name) &&
           watched->destination(source.name) == selection_.destination(source.name);
  }

  bool is_new(const Discovered& found, std::span<const Discovered> catalog,
              const std::optional<Selection>& watched) const {
    const SourceTable& source = found.table;
    if (!is_wanted(found) || state_.find(source.id) != nullptr) return false;
    const Table* table = context_.scope().holder(source.name);
    if (table != nullptr && !table->detached()) {
      if (!std::ranges::contains(catalog, table->source, &Discovered::table)) return false;
      throw name_clash(table->source.name, source.name, table->name());
    }
    return !is_brought_by_log(source, watched);
  }

  bool was_dropped_unwatched(const Table& table, std::span<const Discovered> catalog) const {
    const auto is_its_source = [&](const Discovered& found) { return found.table.name == table.source.name; };
    return is_blocked(table, selection_, context_.encoding()) &&
           std::ranges::none_of(catalog, is_its_source) && has_rows(context_.sink, table);
  }

  const Context& context_;
  State& state_ = context_.state;
  const Selection& selection_ = context_.settings.selection;
  TableLifecycle lifecycle_;
};

}  // namespace

void align_tables(const Context& context, std::span<const Discovered> catalog, const Position& head) {
  TableAligner{context}.run(catalog, head);
}

void align_table(const Context& context, Table& table, std::span<const Discovered> catalog) {
  TableAligner{context}.follow_table(table, catalog, context.sink);
}

void attach_found(const TableLifecycle& lifecycle, const SourceTable& source, const Position& head,
                  Commit& commit) {
  const Context& context = commit.context();
  if (!context.settings.copy) await_logged(context, source);
  Table& table = lifecycle.attach(source, head, commit);
  // Without a copy, a table that was never written to simply starts here.
  const bool starts_here = !context.settings.copy && !table.mapping.used;
  starts_here ? phases::go_live(table, {context.state.position}, commit, context.state.position)
              : phases::await_copy(table, commit);
}

void start_over(const Context& context, const Position& head) {
  State& state = context.state;
  Commit commit{context};
  for (auto& table : state.tables | std::views::values) {
    if (!table.detached()) phases::detach(table, commit);
    if (table.pause) phases::set_own_position(table, std::nullopt, commit);
  }
  state.position = head;
  state.selection = context.settings.selection;
  state.watched = false;
  state.polls = context.settings.polling.has_value();
  state_store::put_pipeline(commit.entry_changes(), state);
  state_store::put_position(commit.entry_changes(), head);
  commit.submit();
}

}  // namespace logwake
