#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "engine/state.h"
#include "model/settings.h"

namespace logwake {

struct CheckResult {
  std::vector<Error> problems;
  std::vector<Error> blocked;  // Why some tables are not followed, while the rest are.
  std::vector<Error> paused;   // Why some are paused, or will be.
  std::optional<Stop> last_stop;
  std::vector<std::string> notices;
  std::vector<std::pair<TableName, TableName>> tables;  // Each selected table, and its name in the sink.
  std::string owner;                                    // The process that last ran the pipeline.

  // Records an error that `action` throws as a problem. False if the action has added any problem.
  bool collect(const std::function<void()>& action);

  // Several steps can meet one problem.
  void remove_repeats();
};

// A start leaves out the checks that read the log or a whole table, as it is about to do that anyway.
enum class CheckDepth : std::uint8_t { start, thorough };

// Every reason why the pipeline cannot run, as far as the two sides can be reached. It writes nothing.
CheckResult check(const Endpoints& endpoints, const Settings& settings, CheckDepth depth);

Error no_such_table(const std::string& name, const std::vector<TableName>& tables);

// Throws unless `source` is the one that the pipeline has been reading.
void require_same_source(Source& source, const State& state, const std::string& pipeline);

// Also throws unless the mode is the one that the pipeline was written in.
void require_same_pipeline(Source& source, const State& state, const Settings& settings);

}  // namespace logwake
