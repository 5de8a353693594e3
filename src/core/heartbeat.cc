#include "core/heartbeat.h"

#include "core/pause.h"

namespace logwake {

std::jthread start_heartbeat(std::function<void(bool is_running)> report) {
  return std::jthread{[report = std::move(report)](const std::stop_token& stop) {
    for (bool is_running = true; is_running; pause(heartbeat_interval, stop)) {
      is_running = !stop.stop_requested();
      try {
        report(is_running);
      } catch (
          const std::exception&) {  // NOLINT(bugprone-empty-catch): the next commit meets the same fault.
      }
    }
  }};
}

}  // namespace logwake
