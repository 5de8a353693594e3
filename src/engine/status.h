#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/sink.h"
#include "engine/meter.h"
#include "engine/settings.h"

namespace logwake {

struct TableStatus {
  TableName source;
  TableName table;
  std::string phase;
  std::optional<Census> census;  // Its values are those in `__raw` columns.
  std::optional<CopyReading> copy;
  std::optional<Error> obstacle;                 // Why it is blocked.
  std::optional<std::chrono::milliseconds> lag;  // The age of its oldest change that is not in the sink.
};

struct Status {
  std::optional<bool> running;  // Empty if the sink cannot tell.
  bool changelog = false;
  Position position;
  std::optional<std::int64_t> retained_bytes;  // Of log, kept by the source for this pipeline.
  std::vector<TableStatus> tables;
  std::optional<Error> source_problem;  // Why no lag is known.
};

// Fences nobody and writes nothing.
Status read_status(const Connectors& connectors, const Settings& settings);

}  // namespace logwake
