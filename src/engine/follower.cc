#include "engine/follower.h"

#include <algorithm>
#include <map>

#include "engine/complete.h"
#include "engine/ledger.h"

namespace logwake {
namespace {

using namespace std::chrono_literals;

// How long a request to stop may go unnoticed.
constexpr auto patience = 100ms;

// A steady trickle would otherwise keep both servers busy with a commit for every change or two.
constexpr auto idle_after = 6ms;
constexpr auto longest_gathering = 10ms;

constexpr std::size_t max_gathered_bytes = 6 << 20;

}  // namespace

Follower::Follower(const Context& context)
    : context_{&context},
      roster_{context},
      log_{context.source.follow(context.state.position, context.settings.selection,
                                 context.settings.changelog ? Detail::history : Detail::rows)},
      read_up_to_{context.state.position} {}

void Follower::advance() {
  const auto deadline = Clock::now() + context_->settings.commit_interval;
  for (bool more = true; more;) {
    const bool backlog = apply_waiting();
    const bool stopping = context_->stop.stop_requested();
    if (inside_transaction_ && stopping) return;
    more = inside_transaction_ || (backlog && !stopping && Clock::now() < deadline);
  }
  if (step_ || Clock::now() - last_commit_ >= context_->settings.idle_interval) commit();
}

void Follower::reach(const Position& goal) {
  while (!context_->source.includes(read_up_to_, goal) && !context_->stop.stop_requested()) advance();
  if (!context_->stop.stop_requested() && read_up_to_ != context_->state.position) commit();
}

// Everything that is waiting is applied together, so the further behind it falls, the less each change costs.
bool Follower::apply_waiting() {
  std::vector<Stretch> stretches;
  std::size_t bytes = 0;
  try {
    auto stretch = log_->next(patience);
    const auto enough = Clock::now() + longest_gathering;
    for (; stretch; stretch = log_->next(Clock::now() < enough ? idle_after : 0ms)) {
      bytes += stretches.emplace_back(std::move(*stretch)).bytes();
      if (bytes >= max_gathered_bytes) break;
    }
  } catch (const Error&) {
    // What came before the fault is good, and the next attempt should not have to get past it again.
    apply(stretches);
    if (step_ && !inside_transaction_) commit();
    throw;
  }
  apply(stretches);
  return bytes >= max_gathered_bytes;
}

void Follower::apply(std::span<const Stretch> stretches) {
  std::map<std::string, std::vector<Change>> changes;  // By table id.
  const auto apply_changes = [&] {
    for (const auto& [id, rows] : std::exchange(changes, {})) {
      if (Table* table = roster_.find(id)) apply(*table, rows);
    }
  };
  for (const auto& stretch : stretches) {
    for (const auto& entry : stretch.entries) {
      if (const auto* batch = std::get_if<Batch>(&entry)) {
        changes[batch->table().id].append_range(batch->changes());
      } else {
        apply_changes();
        roster_.apply(std::get<TableEvent>(entry), step());
      }
    }
    inside_transaction_ = !stretch.end;
    read_up_to_ = stretch.end.value_or(read_up_to_);
    if (stretch.time) last_change_ = stretch.time;
  }
  apply_changes();
}

void Follower::apply(Table& table, std::span<const Change> changes) {
  const auto* attached = std::get_if<Attached>(&table.phase);
  if (attached == nullptr) return;

  // The table's copy holds what came before its start.
  changes = {
      std::ranges::partition_point(
          changes,
          [&](const Change& change) { return context_->source.includes(attached->start, change.position); }),
      changes.end()};
  if (changes.empty()) return;

  (table.layout.form.changelog ? write_each : write_folded)(*context_, table, changes, step());
  changes_ += static_cast<std::int64_t>(changes.size());
}

void Follower::commit() {
  ledger::put_position(step().progress(), read_up_to_);
  step().commit();
  step_.reset();
  context_->state.position = read_up_to_;
  context_->source.release(read_up_to_);
  last_commit_ = Clock::now();

  const auto now = std::chrono::system_clock::now();
  const auto lag = now - std::exchange(last_change_, std::nullopt).value_or(now);
  context_->meter.update([&](Reading& reading) {
    reading.changes += std::exchange(changes_, 0);
    reading.lag = std::max(std::chrono::duration_cast<std::chrono::milliseconds>(lag), 0ms);
  });
}

Step& Follower::step() { return step_ ? *step_ : step_.emplace(*context_); }

}  // namespace logwake
