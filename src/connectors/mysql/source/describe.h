#pragma once

#include <optional>
#include <vector>

#include "connectors/mysql/source/facts.h"
#include "core/source.h"

namespace logwake::mysql {

std::vector<Discovered> describe_tables(Server& server, bool follows_log,
                                        const std::optional<TableName>& only = {});

// Whether it has a name that gh-ost or pt-online-schema-change would give to a working copy.
bool is_shadow(const TableName& table);

// Whether a statement that writes to this table is sure to reach no other.
bool contains_writes(Server& server, const TableName& table);

}  // namespace logwake::mysql
