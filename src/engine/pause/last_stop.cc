#include "engine/pause/last_stop.h"

#include "base/log.h"
#include "engine/commit.h"
#include "engine/state_store.h"

namespace logwake {

void store_last_stop(const Endpoints& endpoints, const PipelineClaim& claim, const Error& error) {
  try {
    const auto sink = endpoints.sink();
    Stop stop{.cause = error, .time = WallTime::clock::now()};
    if (const auto last = state_store::last_stop(sink->recover(claim)); last && !last->is_over)
      stop.time = last->time;
    EntryChanges entry;
    state_store::put_stop(entry, stop);
    sink->begin()->commit(entry);
    flush(*sink);
  } catch (const std::exception& fault) {
    log::warn(std::string{"the cause of this stop cannot be stored in the sink: "} + fault.what());
  }
}

void end_last_stop(const Context& context, const Position& first_head) {
  auto& stop = context.state.last_stop;
  if (!stop || stop->is_over || context.stop.stop_requested() || context.state.needs_copy() ||
      !context.source.includes(context.state.position, first_head))
    return;
  stop->is_over = true;
  commit_alone(context, [&](Commit& commit) { state_store::put_stop(commit.entry_changes(), *stop); });
}

}  // namespace logwake
