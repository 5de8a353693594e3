#pragma once

#include <memory>

#include "connectors/kit/raw_log.h"
#include "connectors/mysql/binlog/position.h"
#include "connectors/mysql/source/binlog_lookups.h"
#include "connectors/mysql/source/server.h"

namespace logwake::mysql {

BinlogLookups binlog_lookups_of(Server& server, const Selection& selection);

std::unique_ptr<RawLog> open_stream(Server& server, const BinlogPosition& from, const Selection& selection);

}  // namespace logwake::mysql
