#include "engine/commands/standby.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/random_id.h"
#include "engine/commands/check.h"
#include "engine/pipeline.h"
#include "model/heartbeat.h"

namespace logwake {
namespace {

constexpr std::chrono::milliseconds heartbeat_poll_interval{500};

struct Heartbeat {
  std::string owner;
  std::string heartbeat;

  bool operator==(const Heartbeat&) const = default;
};

Heartbeat last_heartbeat(Sink& sink, const std::string& pipeline) {
  const auto stored = sink.progress();
  if (stored.owner.empty()) throw taken_over(pipeline);
  return {stored.owner, stored.heartbeat};
}

// Times the silence on this machine, so that no two clocks have to agree. A failed read starts it again.
Heartbeat await_silence(Sink& sink, const std::string& pipeline, PipelineMetrics& metrics,
                        const std::stop_token& stop) {
  Heartbeat last;
  for (Clock::time_point since; !stop.stop_requested(); sleep_for(heartbeat_poll_interval, stop)) {
    const auto asked = Clock::now();
    if (const Heartbeat seen = last_heartbeat(sink, pipeline); std::exchange(last, seen) != seen)
      since = Clock::now();
    metrics.set(Activity::standing_by);
    if (asked - since >= heartbeat_timeout) break;
  }
  return last;
}

// Returns the owner to take over from. The checks come first, so that a process which could not run the
// pipeline fences nobody.
std::string await_turn(const Endpoints& endpoints, const Settings& settings, PipelineMetrics& metrics,
                       const std::stop_token& stop) {
  log::info(fmt::format("standing by for the pipeline '{}'", settings.name));
  while (!stop.stop_requested()) {
    try {
      const auto sink = endpoints.sink();
      const Heartbeat last = await_silence(*sink, settings.name, metrics, stop);
      if (stop.stop_requested()) break;
      if (const auto problems = check(endpoints, settings, CheckDepth::start).problems; !problems.empty())
        throw Error{problems.front()};
      // The checks may have waited for the same server as the owner did.
      if (last_heartbeat(*sink, settings.name) != last) continue;
      log::warn(
          fmt::format("the active process has been silent for {} s; taking over", heartbeat_timeout.count()));
      return last.owner;
    } catch (const Error& error) {
      if (!error.is_transient()) throw;
      metrics.note(error);
      log::warn(error.reworded(fmt::format("{}; still standing by", error.what())));
      sleep_for(heartbeat_interval, stop);
    }
  }
  return {};
}

}  // namespace

std::vector<Error> stand_by(const Endpoints& endpoints, const Settings& settings, PipelineClaim& claim,
                            PipelineMetrics& metrics, const std::stop_token& stop) {
  for (bool waits = !claim.predecessor.empty() && claim.predecessor != claim.process;; waits = true) {
    if (waits)
      claim = {.process = random_id(), .predecessor = await_turn(endpoints, settings, metrics, stop)};
    metrics.set(Activity::starting);
    try {
      return run_pipeline(endpoints, settings, claim, metrics, stop);
    } catch (const Error& error) {
      if (error.remedy() != Remedy::stand_down) throw;
      log::warn(error.what());
    }
  }
}

}  // namespace logwake
