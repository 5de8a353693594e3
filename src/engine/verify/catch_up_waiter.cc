#include "engine/verify/catch_up_waiter.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/state_store.h"
#include "engine/tables/discovery.h"
#include "model/source_extensions.h"
#include "rows/apply_options.h"

namespace logwake {
namespace {

constexpr auto longest_standstill = 60s;
constexpr auto longest_absence = 12s;  // More than the longest back-off between two attempts.

}  // namespace

CatchUpWaiter::CatchUpWaiter(Source& source, Sink& sink, const Settings& settings, std::stop_token stop)
    : source_{source}, sink_{sink}, settings_{settings}, stop_{std::move(stop)} {
  refresh();
  subscribe(source_, state_.id, state_.selection);
}

void CatchUpWaiter::refresh() {
  progress_ = sink_.progress();
  state_ = state_store::require(progress_, settings_.name);
  if (progress_.running && !state().position.empty()) last_seen_ = Clock::now();
  live_ = last_seen_ && Clock::now() - *last_seen_ < longest_absence;
}

// Declared columns are polled for, so they can trail the position.
bool CatchUpWaiter::has_noticed(const SourceTable& table) const {
  auto found = source_.describe(table);
  const Table* stored = state().find(table.id);
  if (!found || found->obstacle) return stored == nullptr;
  if (declared_columns(found->schema).empty()) return true;
  if (stored == nullptr) return false;
  const SourceSchema& known = *stored->mapping.source_schema;
  keep_column_ids(*found, &known);
  return stored->source.name == found->table.name && known.columns == found->schema->columns &&
         known.fingerprint == found->schema->fingerprint;
}

const Pause* CatchUpWaiter::pause_of(const SourceTable& table) const {
  const Table* stored = state().find(table.id);
  if (stored == nullptr)
    stored = state().table_named(destination(table.name, settings_.selection, sink_.encoding()));
  return stored != nullptr && stored->pause ? &*stored->pause : nullptr;
}

void CatchUpWaiter::await_in_sync(const SourceTable& table) {
  const Position head = source_.head();
  const auto is_copying = [&] {
    return pause_of(table) != nullptr ||
           (state().find(table.id) != nullptr && state().find(table.id)->needs_copy());
  };
  refresh();
  if (live_ && pause_of(table) == nullptr && is_copying())
    log::info(table.name, "waiting for its copy to finish");
  // A pipeline that runs with another selection never will notice.
  auto in_sync_since = Clock::now();
  const auto is_in_sync = [&] {
    if (const Pause* pause = pause_of(table); pause != nullptr && pause->stage == Pause::Stage::idle)
      return true;
    if (!is_copying() && source_.includes(state().position, head))
      return has_noticed(table) || Clock::now() - in_sync_since > longest_absence + settings_.commit_interval;
    in_sync_since = Clock::now();
    return false;
  };
  for (auto moved = Clock::now(); live_ && !is_in_sync();) {
    sleep_for(std::clamp(settings_.commit_interval / 50, 20ms, 1000ms), stop_);
    if (stop_.stop_requested()) return;
    const Entries before = progress_.entries;
    refresh();
    if (progress_.entries != before) moved = Clock::now();
    if (Clock::now() - moved < longest_standstill + 3 * settings_.commit_interval) continue;
    throw Error{Remedy::intervene,
                fmt::format("the pipeline '{}' has made no progress for over a minute", settings_.name),
                "see its log, and verify again once it runs or has ended"};
  }
}

}  // namespace logwake
