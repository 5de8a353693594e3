#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/sink.h"
#include "simulation/history.h"

namespace logwake::testing {

// A rule of the protocol to break on purpose, to show that the model would notice.
enum class Sabotage : std::uint8_t {
  none,
  scan_older_than_floor,
  log_not_held,
  release_before_commit,
  progress_apart_from_data,
  no_fencing,
  no_cut,
  keeps_no_log_for_paused,
  rewrite_leaves_no_trace,
};

// The end of a process, as by SIGKILL.
struct Crash : std::exception {};

// Something that a correct protocol never lets happen.
struct Violation : std::logic_error {
  using std::logic_error::logic_error;
};

struct SinkTable {
  SinkSchema schema;
  std::map<std::string, TextRow> rows;  // By key, or with no key in the order of their writing.
  int appended = 0;
};

using SinkTables = std::map<TableName, SinkTable>;

// Both databases, in memory. Every call on a connector takes the mutex, and lets chance act first.
struct World {
  std::unique_lock<std::recursive_mutex> enter() {
    std::unique_lock lock{mutex};
    chance();
    return lock;
  }

  std::optional<Error> obstacle_of(const TableName& table) const {
    if (!obstacles.contains(table.name)) return std::nullopt;
    return Error{obstacles.at(table.name), "something is in the table's way"};
  }

  std::recursive_mutex mutex;
  Dice dice;
  Sabotage sabotage = Sabotage::none;
  std::function<void()> chance;
  std::function<void()> after_commit;
  bool faulty = true;
  bool gathers_commits = false;
  bool holds_lines = false;  // Then the sink only appends.

  std::unique_ptr<History> history;
  std::size_t released = 0;         // The log is gone up to here, by the reader's word.
  std::size_t expired = 0;          // And up to here by age, which calls for a resync.
  std::optional<std::size_t> kept;  // For paused tables, whatever has been released.
  std::size_t newest_view = 0;      // The latest state that a scan or a fetch has shown.

  std::map<std::string, Remedy> obstacles;  // By the name of the table that they keep from being written.
  SinkTables tables;
  StoredProgress progress;
  Entries requests;
  std::size_t committed = 0;  // The stored position.
  int patched_rows = 0;
  int version = 0;
  std::vector<std::function<void()>> in_flight;  // Commits whose sender has given up on them.
};

std::unique_ptr<Sink> simulated_sink(World& world);

}  // namespace logwake::testing
