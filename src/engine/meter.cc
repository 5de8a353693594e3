#include "engine/meter.h"

#include <algorithm>

namespace logwake {

std::optional<std::chrono::milliseconds> Reading::lag() const { return as_of.transform(age_of); }

Reading Meter::read() const {
  const std::scoped_lock lock{mutex_};
  return reading_;
}

void Meter::set(Activity activity) {
  const std::scoped_lock lock{mutex_};
  reading_.activity = activity;
  if (activity != Activity::standing_by) return;
  // Another process has moved on from these.
  reading_.as_of.reset();
  reading_.copies.clear();
}

void Meter::add_changes(const TableName& table, std::int64_t changes) {
  const std::scoped_lock lock{mutex_};
  reading_.changes += changes;
  reading_.tables[table].changes += changes;
}

void Meter::reach(WallTime time) {
  const std::scoped_lock lock{mutex_};
  reading_.as_of = time;
}

void Meter::note(const Error& error) {
  const std::scoped_lock lock{mutex_};
  reading_.activity = Activity::retrying;
  reading_.fault = {error};
  ++reading_.faults;
}

std::chrono::milliseconds age_of(WallTime time) {
  const auto now = std::chrono::system_clock::now();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now - std::min(time, now));
}

}  // namespace logwake
