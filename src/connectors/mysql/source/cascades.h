#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "connectors/mysql/binlog/events.h"
#include "connectors/mysql/binlog/table_map.h"
#include "connectors/mysql/statements/effects.h"

namespace logwake::mysql {

class Server;
struct BinlogLookups;

// A foreign key with CASCADE or SET NULL. The server's letter case is folded out of its tables' names.
struct CascadingKey {
  enum class OnDelete : std::uint8_t { nothing, deletes, sets_null };

  TableName child;
  TableName parent;
  std::set<std::string> child_columns;  // In lower case, as are the parent's.
  std::set<std::string> parent_columns;
  OnDelete on_delete = OnDelete::nothing;
  bool follows_updates = false;
  bool is_parent_hidden = false;  // This account sees neither the parent nor its foreign keys.
};

// The tables whose rows may change, through any number of keys, when rows of `table` are deleted.
std::set<TableName> reached_by_delete(std::span<const CascadingKey> keys, const TableName& table);
// Likewise when these of its columns are updated.
std::set<TableName> reached_by_update(std::span<const CascadingKey> keys, const TableName& table,
                                      const std::set<std::string>& columns);

std::vector<CascadingKey> read_cascading_keys(Server& server);

// Finds the tables that a foreign key has changed with no rows in the binlog.
//
// MySQL logs a cascade's rows from 9.6 on, so tables with such keys are followed there. But it leaves the
// cascades of rows that come from an older primary to InnoDB, which logs none. A flag on each event tells.
class UnloggedCascades {
 public:
  explicit UnloggedCascades(const BinlogLookups& context) : context_{&context} {}

  // To be called after any statement, as even CREATE TABLE can add a foreign key.
  void forget_keys() { keys_.reset(); }

  // Both overloads return the tables that may have changed, by their folded names.
  std::set<TableName> after(const Event& rows, const TableMap& map);
  // The keys come from the catalog, which may have been ahead of earlier rows by this statement. An
  // earlier process may have read those rows.
  std::set<TableName> after(const Effect& effect, std::uint32_t origin, std::string_view position);

 private:
  const std::vector<CascadingKey>& keys();

  const BinlogLookups* context_;
  std::optional<std::vector<CascadingKey>> keys_;
  bool has_seen_unlogged_ = false;  // An event has come that may cascade unlogged.
};

}  // namespace logwake::mysql
