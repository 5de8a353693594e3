#include "app/monitor/monitor.h"

#include "core/cadence.h"
#include "core/pause.h"

namespace logwake::monitor {
namespace {

constexpr std::chrono::seconds sample_interval{1};
constexpr std::size_t kept_samples = 900;
constexpr int rest_after_look = 10;

}  // namespace

Monitor::Monitor(std::string pipeline, const Meter& meter, Look look)
    : pipeline_{std::move(pipeline)},
      meter_{meter},
      looker_{[this, look = std::move(look)](const std::stop_token& stop) { keep_looking(look, stop); }},
      sampler_{[this](const std::stop_token& stop) { keep_sampling(stop); }} {}

View Monitor::view() const {
  const std::scoped_lock lock{mutex_};
  View view{.pipeline = pipeline_, .reading = meter_.read(), .status = status_};
  // A sink that gathers its commits stores these late.
  for (auto& table : view.status.tables) {
    if (const auto found = view.reading.copies.find(table.table);
        table.copy && found != view.reading.copies.end())
      table.copy = found->second;
  }
  return view;
}

std::vector<Sample> Monitor::history() const {
  const std::scoped_lock lock{mutex_};
  return {std::from_range, history_};
}

void Monitor::keep_looking(const Look& look, const std::stop_token& stop) {
  for (Cadence cadence{sample_interval, rest_after_look}; !stop.stop_requested();) {
    cadence.run([&] {
      Status status = look(meter_.read());
      const std::scoped_lock lock{mutex_};
      status_ = std::move(status);
    });
    pause(std::chrono::ceil<std::chrono::milliseconds>(cadence.next() - Cadence::Clock::now()), stop);
  }
}

void Monitor::keep_sampling(const std::stop_token& stop) {
  for (; !stop.stop_requested(); pause(sample_interval, stop)) {
    const View now = view();
    const std::scoped_lock lock{mutex_};
    history_.emplace_back(std::chrono::system_clock::now(), now.lag(), now.reading.changes,
                          now.reading.copied_rows);
    if (history_.size() > kept_samples) history_.pop_front();
  }
}

}  // namespace logwake::monitor
