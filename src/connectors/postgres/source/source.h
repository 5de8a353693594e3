#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/format.h"
#include "core/source.h"

namespace logwake::postgres {

struct SourceOptions {
  std::string url;
  std::string publication;  // The user's own.
  bool snapshot = false;    // It has no log, and reads views and standbys too.
  bool temporary = false;   // No progress is stored, so nothing may outlive the process.
};

// Makes sources, each of which connects when it is first used.
std::function<std::unique_ptr<Source>()> source_factory(SourceOptions options);

LogPlace place_of(std::string_view position);

}  // namespace logwake::postgres
