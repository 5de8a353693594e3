#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace logwake {

// A place in a source's log, between two transactions. Only that source can read it.
using Position = std::string;

// A part of a table that is still to be copied. Only its source can read it.
using Chunk = std::string;

// Where a copy meets the log. The copy holds the changes up to `position`, less any that `view` does not see.
struct CopyStart {
  Position position;
  std::string view;  // Empty where a logged change is visible at once. When polling, the cursor.
};

// What one commit changes in the stored progress: entries to set and, where empty, to remove.
// Entries are separate so that copy workers can commit side by side.
using EntryChanges = std::map<std::string, std::optional<std::string>>;

// The one entry that a sink knows by name: it tells with each page of rows what that page is as of.
inline constexpr auto position_entry = "position";

// Entries under this prefix are left by other commands, for whichever process runs the pipeline.
inline constexpr std::string_view request_prefix = "request/";

using Entries = std::map<std::string, std::string>;

inline void apply(const EntryChanges& progress, Entries& entries) {
  for (const auto& [key, value] : progress) {
    if (value) {
      entries[key] = *value;
    } else {
      entries.erase(key);
    }
  }
}

struct StoredProgress {
  std::string owner;      // The process that may commit; empty if the sink does not know the pipeline.
  bool running = false;   // Whether that process is connected now.
  std::string heartbeat;  // Changes every few seconds, unless that process is gone, frozen or cut off.
  Entries entries;        // Without the requests.
};

// A process may take a pipeline from the owner that it found when it started, and from nobody else.
// So one that has been replaced can never win the pipeline back by reconnecting.
struct PipelineClaim {
  std::string process;
  std::string predecessor;

  bool may_take_from(const std::string& owner) const { return owner == process || owner == predecessor; }
};

}  // namespace logwake
