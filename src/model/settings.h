#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>

#include "model/selection.h"
#include "model/sink.h"
#include "model/source.h"

namespace logwake {

class Throttle;

struct Polling {
  std::chrono::milliseconds interval{1000};
  std::chrono::milliseconds reconcile_every = std::chrono::minutes{10};
};

struct Settings {
  std::string name;
  Selection selection;
  int workers = 4;
  bool once = false;
  bool changelog = false;
  bool snapshot = false;  // The source is read without its log: once, unless it is polled.
  std::optional<Polling> polling;
  bool copy = true;  // When false, only changes are carried.
  std::optional<std::string> start_at;
  std::vector<Pattern> adopt;
  std::shared_ptr<Throttle> throttle;  // Null if scans are not slowed.

  // Options of the source's own, which are stored for a later command that is given no file.
  std::map<std::string, std::string> source_options;
  // The user's options make the source drop or rewrite changes, so incomplete rows are not completed.
  bool filters_log = false;
  bool is_topic = false;  // This is one topic of a larger pipeline, which reports for it.

  // Otherwise an error on one table stops the pipeline.
  bool pauses_tables = true;

  // The error's text when a table needs a resync and `copy` is false.
  std::string why_no_resync = "with source.copy: false nothing can be resynced";
  std::string fix_without_resync =
      "set copy: true, or leave the table out, or go on from now under a new pipeline and table name";

  // Bounds how long a change waits for its commit, and so how long the copy holds the log.
  std::chrono::milliseconds commit_interval{1000};

  // With nothing to write, progress is still committed this often. That keeps the position within the
  // log, and is how an idle process learns that it has been replaced.
  std::chrono::milliseconds idle_interval{2000};

  // How often to look for requests from other commands.
  std::chrono::milliseconds request_interval{500};

  // How a resync's comparison runs. Deferred, it holds up the log, but makes a test repeatable.
  std::launch comparisons = std::launch::async;

  std::chrono::milliseconds first_back_off{100};
  std::chrono::milliseconds longest_back_off{10'000};

  // The same, for the tries of a paused table.
  std::chrono::milliseconds first_table_back_off{1000};
  std::chrono::milliseconds longest_table_back_off{30'000};

  ChangeDetail change_detail() const {
    return changelog ? ChangeDetail::before_and_patch : ChangeDetail::rows;
  }

  Error needs_copy(const std::string& cause) const {
    return {Remedy::intervene, cause + ", and " + why_no_resync, fix_without_resync};
  }

  bool adopts(const TableName& source, const TableName& destination) const {
    return std::ranges::any_of(
        adopt, [&](const auto& pattern) { return pattern.matches(source) || pattern.matches(destination); });
  }
};

using SourceFactory = std::function<std::unique_ptr<Source>()>;

// Each attempt starts from a new source and sink, so that nothing survives a fault but what was committed.
struct Endpoints {
  SourceFactory source;
  std::function<std::unique_ptr<Sink>()> sink;
};

}  // namespace logwake
