#include "connectors/kafka/sink/presence.h"

#include "connectors/kafka/sink/journal.h"
#include "connectors/kafka/sink/producer.h"
#include "core/pause.h"

namespace logwake::kafka {

std::jthread announce_presence(const Options& options, const std::string& journal,
                               const std::string& process) {
  using namespace std::chrono_literals;
  return std::jthread{[=](const std::stop_token& stop) {
    std::optional<Producer> producer;
    for (bool is_running = true; is_running; pause(2s, stop)) {
      is_running = !stop.stop_requested();
      try {
        if (!producer) producer.emplace(options);
        const auto record = Journal::presence_record(process, is_running);
        producer->send(producer->destination(journal, {0}), 0,
                       {.key = Journal::presence_key, .value = record});
        producer->flush(is_running ? 2s : 500ms);
      } catch (const Error&) {
        producer.reset();  // The pipeline meets the same fault, and tells it.
      }
    }
  }};
}

}  // namespace logwake::kafka
