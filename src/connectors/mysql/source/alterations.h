#pragma once

#include <vector>

#include "connectors/mysql/binlog/events.h"
#include "connectors/mysql/source/glossary.h"
#include "core/alteration.h"

namespace logwake::mysql {

// What a statement in the binlog means for the pipeline's tables. They have no position yet.
std::vector<Alteration> alterations_of(const Query& query, const Glossary& glossary);

}  // namespace logwake::mysql
