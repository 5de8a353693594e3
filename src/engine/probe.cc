#include "engine/probe.h"

#include "engine/ledger.h"

namespace logwake {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_counting = 20ms;
constexpr std::size_t most_heads = 1000;

}  // namespace

Probe::Probe(Connectors connectors, Settings settings)
    : connectors_{std::move(connectors)}, settings_{std::move(settings)} {}

Status Probe::look(std::chrono::milliseconds lag) {
  try {
    look_at_sink();
    if (state_ && !state_->position.empty()) look_at_source(*state_, lag);
  } catch (const std::exception&) {
    disconnect();  // The pipeline meets the same fault, and tells it.
  }
  if (!state_) return {};
  Status status = stored_status(*state_);
  status.retention = retention_;
  for (auto& entry : status.tables) {
    if (const auto found = censuses_.find(entry.table); found != censuses_.end())
      entry.census = found->second;
    if (!state_->position.empty() && entry.phase != "detached") entry.lag = proven_lag();
  }
  add_blocked(status, blocked_);
  return status;
}

void Probe::disconnect() {
  source_.reset();
  sink_.reset();
}

void Probe::look_at_sink() {
  if (!sink_) sink_ = connectors_.sink();
  read_at_ = std::chrono::system_clock::now();
  state_ = ledger::load(sink_->progress());
  if (state_ && sink_->limits().keeps_rows) counting_.run_if_due([&] { count_next_tables(*state_); });
}

// They take turns.
void Probe::count_next_tables(const State& state) {
  const auto enough = Cadence::Clock::now() + longest_counting;
  for (std::size_t i = 0; i < state.tables.size() && Cadence::Clock::now() < enough; ++i) {
    const auto next = state.tables.upper_bound(last_counted_);
    const auto& [number, table] = next == state.tables.end() ? *state.tables.begin() : *next;
    last_counted_ = number;
    censuses_[table.name()] = census_of(*sink_, table);
  }
}

void Probe::look_at_source(const State& state, std::chrono::milliseconds lag) {
  if (!source_) {
    source_ = connectors_.source();
    source_->subscribe(state.id);
  }
  std::erase_if(unreached_,
                [&](const Head& head) { return source_->includes(state.position, head.position); });
  asking_.run_if_due([&] {
    // The oldest count most, so in a long outage the newest makes room.
    if (unreached_.size() == most_heads) unreached_.pop_back();
    if (auto head = source_->head(); !source_->includes(state.position, head))
      unreached_.emplace_back(std::move(head), std::chrono::system_clock::now());
    retention_ = source_->retention(state.position, std::max(lag, proven_lag()));
  });
  surveying_.run_if_due([&] { blocked_ = blocked_tables(*source_, state, settings_, sink_->limits()); });
}

// This also shows while the log is silent, as when the source works through a huge transaction. A pipeline
// with nothing to write stores its position only now and then, which is no lag.
std::chrono::milliseconds Probe::proven_lag() const {
  const auto grace = settings_.commit_interval + 2 * settings_.idle_interval;
  if (unreached_.empty() || read_at_ - unreached_.front().seen < grace) return 0ms;
  return age_of(unreached_.front().seen);
}

}  // namespace logwake
