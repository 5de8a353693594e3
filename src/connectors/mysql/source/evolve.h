#pragma once

#include <optional>

#include "connectors/mysql/source/facts.h"
#include "connectors/mysql/statements/clauses.h"
#include "core/alteration.h"

namespace logwake::mysql {

// A table's definition after ALTER TABLE. The catalog may be many statements further on, so it is believed
// about a column only where it agrees with the statement. `is_strict` says that the server would have refused
// to bend a value.
Evolution evolve(const Definition& before, const Clauses& clauses, const std::optional<TableFacts>& now,
                 bool is_strict);

}  // namespace logwake::mysql
