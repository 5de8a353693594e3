#include "connectors/mysql/source/cascades.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <absl/strings/ascii.h>

#include "connectors/mysql/binlog/rows.h"
#include "connectors/mysql/source/binlog_lookups.h"
#include "connectors/mysql/source/server.h"
#include "model/tuple.h"

namespace logwake::mysql {
namespace {

using OnDelete = CascadingKey::OnDelete;

// Follows each key at most once for deletes and once for updates, since keys can form a cycle.
class CascadeWalk {
 public:
  explicit CascadeWalk(std::span<const CascadingKey> keys) : keys_{keys} {}

  void remove(const TableName& table) {
    for (const auto& key : keys_) {
      const bool may_reach_parent =
          key.parent == table || (key.is_parent_hidden && key.parent.space == table.space);
      if (!may_reach_parent || key.on_delete == OnDelete::nothing || !deleted_.insert(&key).second) continue;
      reached.insert(key.child);
      key.on_delete == OnDelete::deletes ? remove(key.child) : update(key.child, key.child_columns);
    }
  }

  void update(const TableName& table, const std::set<std::string>& columns) {
    const auto is_updated = [&](const std::string& column) { return columns.contains(column); };
    for (const auto& key : keys_) {
      if (key.parent != table || !key.follows_updates ||
          std::ranges::none_of(key.parent_columns, is_updated) || !updated_.insert(&key).second)
        continue;
      reached.insert(key.child);
      update(key.child, key.child_columns);
    }
  }

  std::set<TableName> reached;

 private:
  std::span<const CascadingKey> keys_;
  std::set<const CascadingKey*> deleted_;
  std::set<const CascadingKey*> updated_;
};

// Empty if the map does not name the columns.
std::optional<std::set<std::string>> updated_columns(const Event& rows, const TableMap& map,
                                                     const BinlogLookups& context) {
  const auto columns = map.columns(context.is_mariadb, context.charset_of);
  if (columns.empty()) return std::nullopt;
  std::set<std::string> updated;
  std::vector<tuple::MaybeCell> before;
  std::vector<tuple::MaybeCell> after;
  RowsReader reader;
  for (reader.start(rows, columns); const auto change = reader.next();) {
    tuple::split(change->before.value_or(""), before);
    tuple::split(change->after.value_or(""), after);
    for (std::size_t slot = 0; const auto& column : columns) {
      if (column.is_hidden) continue;
      if (after[slot] && after[slot] != before[slot]) updated.insert(absl::AsciiStrToLower(column.name));
      ++slot;
    }
  }
  return updated;
}

}  // namespace

std::set<TableName> reached_by_delete(std::span<const CascadingKey> keys, const TableName& table) {
  CascadeWalk walk{keys};
  walk.remove(table);
  return std::move(walk.reached);
}

std::set<TableName> reached_by_update(std::span<const CascadingKey> keys, const TableName& table,
                                      const std::set<std::string>& columns) {
  CascadeWalk walk{keys};
  walk.update(table, columns);
  return std::move(walk.reached);
}

std::vector<CascadingKey> read_cascading_keys(Server& server) {
  const auto rows = server.lease()->query(R"(
    SELECT k.TABLE_SCHEMA, k.TABLE_NAME, k.CONSTRAINT_NAME, k.COLUMN_NAME, k.REFERENCED_TABLE_SCHEMA,
           k.REFERENCED_TABLE_NAME, k.REFERENCED_COLUMN_NAME, r.DELETE_RULE, r.UPDATE_RULE, p.TABLE_NAME IS NULL
    FROM information_schema.KEY_COLUMN_USAGE k
    JOIN information_schema.REFERENTIAL_CONSTRAINTS r
      ON (r.CONSTRAINT_SCHEMA, r.TABLE_NAME, r.CONSTRAINT_NAME) = (k.TABLE_SCHEMA, k.TABLE_NAME, k.CONSTRAINT_NAME)
    LEFT JOIN information_schema.TABLES p
      ON (p.TABLE_SCHEMA, p.TABLE_NAME) = (k.REFERENCED_TABLE_SCHEMA, k.REFERENCED_TABLE_NAME)
    WHERE k.REFERENCED_TABLE_NAME IS NOT NULL
      AND (r.DELETE_RULE IN ('CASCADE', 'SET NULL') OR r.UPDATE_RULE IN ('CASCADE', 'SET NULL')))");
  std::map<std::pair<TableName, std::string>, CascadingKey> keys;
  for (const auto& row : rows) {
    const TableName child{.space = row[0], .name = row[1]};
    auto& key = keys[{child, row[2]}];
    key.child = server.names().folded(child);
    key.parent = server.names().folded({.space = row[4], .name = row[5]});
    key.child_columns.insert(absl::AsciiStrToLower(row[3]));
    key.parent_columns.insert(absl::AsciiStrToLower(row[6]));
    if (row[7] == "CASCADE") key.on_delete = OnDelete::deletes;
    if (row[7] == "SET NULL") key.on_delete = OnDelete::sets_null;
    key.follows_updates = row[8] == "CASCADE" || row[8] == "SET NULL";
    key.is_parent_hidden = row[9] == "1";
  }
  return {std::from_range, keys | std::views::values};
}

std::set<TableName> UnloggedCascades::after(const Event& rows, const TableMap& map) {
  if (!context_->logs_cascades || !RowsReader::may_cascade_unlogged(rows)) return {};
  const TableName table =
      context_->names->folded({.space = std::string{map.database}, .name = std::string{map.name}});
  has_seen_unlogged_ = true;
  if (RowsReader::op_of(rows) == Op::remove) return reached_by_delete(keys(), table);

  std::set<std::string> referenced;
  for (const auto& key : keys()) {
    if (key.parent == table && key.follows_updates) referenced.insert_range(key.parent_columns);
  }
  if (referenced.empty()) return {};
  return reached_by_update(keys(), table, updated_columns(rows, map, *context_).value_or(referenced));
}

std::set<TableName> UnloggedCascades::after(const Effect& effect, std::uint32_t origin,
                                            std::string_view position) {
  const auto& is_backlog = context_->is_replicated_backlog;
  if (!has_seen_unlogged_ && !(is_backlog && is_backlog(origin, position))) return {};
  const bool is_renamed = effect.is == Effect::Is::rename;
  const bool drops_key = effect.clauses.may_drop_foreign_key;
  const TableName table = context_->names->folded(is_renamed ? effect.to : effect.table);
  const bool renames_parent_column =
      std::ranges::any_of(effect.clauses.columns, [&](const ColumnChange& change) {
        return change.renames() && std::ranges::any_of(keys(), [&](const CascadingKey& key) {
                 return key.parent == table &&
                        key.parent_columns.contains(absl::AsciiStrToLower(change.new_name));
               });
      });
  if (!is_renamed && !drops_key && !renames_parent_column) return {};
  auto reached = reached_by_delete(keys(), table);
  for (const auto& key : keys()) {
    if (key.parent == table) reached.merge(reached_by_update(keys(), table, key.parent_columns));
  }
  // Earlier rows have reached a renamed child only under the name that it did not have yet.
  if (drops_key || (is_renamed && std::ranges::contains(keys(), table, &CascadingKey::child)))
    reached.insert(table);
  return reached;
}

const std::vector<CascadingKey>& UnloggedCascades::keys() {
  return keys_ ? *keys_ : keys_.emplace(context_->cascading_keys());
}

}  // namespace logwake::mysql
