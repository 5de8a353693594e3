#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/source.h"

namespace logwake::mongodb {

// Throws if the URL is not valid, or names no database.
std::string database_of(const std::string& url);

// Makes sources, each of which connects when it is first used. One for a `snapshot` has no log, and
// reads views and standalone servers too.
std::function<std::unique_ptr<Source>()> source_factory(const std::string& url, bool snapshot);

}  // namespace logwake::mongodb
