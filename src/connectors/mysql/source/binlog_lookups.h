#pragma once

#include <functional>
#include <optional>

#include "connectors/mysql/binlog/table_map.h"
#include "connectors/mysql/source/cascades.h"
#include "connectors/mysql/source/catalog.h"
#include "connectors/mysql/source/table_names.h"

namespace logwake::mysql {

// What reading the binlog has to ask of the server, and of the user's selection.
struct BinlogLookups {
  bool is_mariadb = false;
  bool logs_cascades = false;
  bool timestamps_are_required = false;
  TableNames* names = nullptr;
  std::function<bool(std::string_view database)> has_in_scope;
  std::function<bool(const TableName&)> selects;
  CharsetOf charset_of;
  // These ask the catalog as it is now, which may be ahead of the binlog.
  std::function<std::optional<TableInfo>(const TableName&)> table_info;
  std::function<bool(const TableName&)> confines_writes;
  std::function<bool(const TableName&, std::vector<std::string> neighbours)> is_working_copy;
  std::function<std::vector<CascadingKey>()> cascading_keys;
  // Whether a transaction came from another server, and was logged before this stream began. May be empty.
  std::function<bool(std::uint32_t origin, std::string_view position)> is_replicated_backlog;
};

}  // namespace logwake::mysql
