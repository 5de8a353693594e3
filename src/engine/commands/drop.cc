#include "engine/commands/drop.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/random_id.h"
#include "engine/commands/check.h"
#include "engine/commands/requests.h"
#include "engine/commands/stop_detector.h"
#include "engine/pause/own_position.h"
#include "engine/state_store.h"
#include "engine/tables/phases.h"

namespace logwake {
namespace {

std::vector<TableName> selected_tables(const State& state) {
  std::vector<TableName> names;
  for (const auto& table : state.tables | std::views::values) {
    if (state.selection.includes(table.source.name)) names.push_back(table.source.name);
  }
  return names;
}

std::vector<TableName> tables_named(const Selection& named, const State& state) {
  auto names = selected_tables(state);
  for (const auto& pattern : named.patterns) {
    if (std::ranges::none_of(names, std::bind_front(&Pattern::matches, pattern)))
      throw not_followed(pattern.text(), state);
  }
  std::erase_if(names, [&](const TableName& name) { return !named.includes(name); });
  if (names.empty())
    throw Error{Remedy::intervene, "--table names none of the pipeline's tables",
                "see 'logwake status' for them"};
  return names;
}

// Drops the tables under the last owner's name, so that an owner which is only reconnecting can come back.
void drop_as_owner(Source& source, Sink& sink, const Settings& settings, const std::string& owner,
                   std::span<const TableName> names) {
  State state = state_store::require(sink.recover({.process = owner, .predecessor = owner}), settings.name);
  PipelineMetrics metrics;
  const Context context{
      .source = source, .sink = sink, .settings = settings, .state = state, .metrics = metrics};
  for (const auto& name : names) state.selection.excluded_tables.emplace_back(name.text());
  std::set<std::string> kept;
  commit_alone(context, [&](Commit& commit) {
    for (auto& table : state.tables | std::views::values) {
      if (!table.detached() && !state.selection.includes(table.source.name)) phases::detach(table, commit);
      if (table.pause && !state.selection.includes(table.source.name)) {
        phases::resume(table, commit);
        state.watched = false;  // The log may have passed other tables by for its sake.
      }
      if (!table.detached()) kept.insert(table.source.id);
    }
    state_store::put_pipeline(commit.entry_changes(), state);
  });
  flush(sink);
  auto* subscription = subscribe(source, state.id, state.selection);
  if (subscription == nullptr || state.position.empty()) return;
  // A table that is kept can hold the rows of others, which the source learns from its catalog.
  source.discover();
  subscription->keep_only(kept);
  keep_log_for_paused(context);
}

// Dropping is also the way out of progress that is damaged.
void despite_damage(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.remedy() != Remedy::intervene) throw;
  }
}

}  // namespace

// The progress goes last, since only it knows the id that names the rest.
bool drop_pipeline(const Endpoints& endpoints) {
  const auto source = endpoints.source();
  const auto sink = endpoints.sink();
  StoredProgress stored;
  despite_damage([&] { stored = sink->progress(); });
  const auto id = state_store::pipeline_id(stored);
  if (auto* subscription = id ? subscribe(*source, *id, {}) : nullptr) {
    // A source that cannot be reached should fail the command before it ends a running pipeline.
    const auto identity = source->identity();
    despite_damage([&] { sink->recover({.process = random_id(), .predecessor = stored.owner}); });
    if (!subscription->remove())
      log::info(fmt::format("{} keeps nothing for the pipeline, whose id is {}", identity, id.value_or("")));
  }
  return sink->forget();
}

bool covers_pipeline(const Selection& named, const State& state) {
  const auto globs_of = [](const Selection& selection) {
    return selection.patterns.empty() ? std::vector{Pattern{}} : selection.patterns;
  };
  const auto named_globs = globs_of(named);
  const auto is_covered = [&](const Pattern& pattern) {
    return pattern.is_name() || std::ranges::contains(named_globs, pattern) ||
           std::ranges::contains(named_globs, Pattern{});
  };
  const auto is_named = [&](const TableName& name) { return named.includes(name); };
  return std::ranges::all_of(globs_of(state.selection), is_covered) &&
         std::ranges::all_of(selected_tables(state), is_named);
}

std::vector<TableName> drop_tables(const Endpoints& endpoints, const Settings& settings,
                                   const Selection& named, const std::stop_token& stop) {
  const auto source = endpoints.source();
  const auto sink = endpoints.sink();
  const State first = state_store::require(sink->progress(), settings.name);
  require_same_source(*source, first, settings.name);
  auto names = tables_named(named, first);
  // Without `StoredTables`, a sink cannot tell whether a process is running.
  if (sink->extension<StoredTables>() == nullptr) {
    request_drop(*sink, names);
    return names;
  }
  StopDetector detector;
  for (int tries_left = 5; !stop.stop_requested(); sleep_for(std::chrono::milliseconds{100}, stop)) {
    const bool has_request = !sink->next_request().empty();
    const StoredProgress stored = sink->progress();
    const State state = state_store::require(stored, settings.name);
    if (!detector.has_stopped(stored) && !stored.running) continue;
    try {
      if (!stored.running) drop_as_owner(*source, *endpoints.sink(), settings, stored.owner, names);
    } catch (const Error& error) {
      // An owner that was only reconnecting has come back, and has fenced this command.
      if (error.remedy() != Remedy::retry || --tries_left == 0) throw;
      continue;
    }
    const auto is_selected = [&](const TableName& name) { return state.selection.includes(name); };
    if (!stored.running || std::ranges::none_of(names, is_selected)) break;
    if (!has_request) request_drop(*sink, names);
  }
  return names;
}

}  // namespace logwake
