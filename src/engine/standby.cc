#include "engine/standby.h"

#include <fmt/format.h>

#include "core/heartbeat.h"
#include "core/log.h"
#include "core/pause.h"
#include "engine/check.h"
#include "engine/pipeline.h"

namespace logwake {
namespace {

constexpr std::chrono::milliseconds listening_interval{500};

// Silence is timed here, so no two clocks have to agree. Only silence that was heard unbroken counts.
std::string await_silence(Sink& sink, const std::string& pipeline, Meter& meter,
                          const std::stop_token& stop) {
  std::pair<std::string, std::string> last;
  for (std::chrono::steady_clock::time_point since; !stop.stop_requested(); pause(listening_interval, stop)) {
    const auto asked = std::chrono::steady_clock::now();
    const auto stored = sink.progress();
    if (stored.owner.empty()) throw taken_over(pipeline);
    meter.set(Activity::standing_by);
    if (const std::pair heard{stored.owner, stored.heartbeat}; std::exchange(last, heard) != heard) {
      since = std::chrono::steady_clock::now();
    } else if (asked - since >= longest_silence) {
      break;
    }
  }
  return last.first;
}

// The owner to take over from. A process that could not run the pipeline itself fences nobody.
std::string await_turn(const Connectors& connectors, const Settings& settings, Meter& meter,
                       const std::stop_token& stop) {
  log::info(fmt::format("standing by for the pipeline '{}'", settings.name));
  while (!stop.stop_requested()) {
    try {
      auto owner = await_silence(*connectors.sink(), settings.name, meter, stop);
      if (stop.stop_requested()) break;
      if (const auto problems = check(connectors, settings).problems; !problems.empty())
        throw Error{problems.front()};
      log::warn(
          fmt::format("the active process has been silent for {} s; taking over", longest_silence.count()));
      return owner;
    } catch (const Error& error) {
      if (error.remedy() != Remedy::retry) throw;
      meter.note(error);
      log::warn(fmt::format("{}; still standing by", error.what()));
      pause(heartbeat_interval, stop);
    }
  }
  return {};
}

}  // namespace

void stand_by(const Connectors& connectors, const Settings& settings, const std::string& owner, Meter& meter,
              const std::stop_token& stop) {
  for (bool waits = !owner.empty();; waits = true) {
    const auto predecessor = waits ? await_turn(connectors, settings, meter, stop) : owner;
    meter.set(Activity::starting);
    try {
      run_pipeline(connectors, settings, predecessor, meter, stop);
      return;
    } catch (const Error& error) {
      if (error.remedy() != Remedy::stand_down) throw;
      log::warn(error.what());
    }
  }
}

}  // namespace logwake
