#pragma once

#include <span>
#include <vector>

#include "connectors/kit/raw_log.h"
#include "connectors/mysql/binlog/events.h"
#include "connectors/mysql/source/binlog_lookups.h"
#include "connectors/mysql/statements/effects.h"

namespace logwake::mysql {

std::vector<Effect> effects_of(const Query& query, const BinlogLookups& context);

// What one of a statement's `effects` means for the pipeline's tables. They have no position yet.
std::vector<DdlEvent> alterations_of(const Query& query, const Effect& effect,
                                     std::span<const Effect> effects, const BinlogLookups& context);

}  // namespace logwake::mysql
