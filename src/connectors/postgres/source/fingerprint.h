#pragma once

#include <functional>
#include <string>

#include "connectors/postgres/source/relations.h"

// The traces that the catalog keeps of changes to rows which the log does not carry.
namespace logwake::postgres {

std::string fingerprint(const Family& family);

// `has_held_rows` is asked of a partition that has appeared.
bool hides_changes(const std::string& before, const std::string& after,
                   const std::function<bool(const std::string&)>& has_held_rows);

}  // namespace logwake::postgres
