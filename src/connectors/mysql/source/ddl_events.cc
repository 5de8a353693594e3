#include "connectors/mysql/source/ddl_events.h"

#include <algorithm>

#include "connectors/mysql/source/online_schema_change.h"
#include "connectors/mysql/source/schema_evolution.h"
#include "connectors/mysql/sql.h"

namespace logwake::mysql {
namespace {

using What = DdlEvent::What;

// Bits of `sql_mode`.
constexpr std::uint64_t ansi_quotes_mode = 1U << 2U;
constexpr std::uint64_t mariadb_mssql_mode = 1U << 10U;
constexpr std::uint64_t no_backslash_escapes = 1U << 20U;
constexpr std::uint64_t strict_modes = 3U << 21U;
constexpr std::uint64_t mariadb_empty_string_is_null = 1ULL << 32U;

constexpr auto logged_as_statement =
    "a change that may have reached it was logged as a statement, and not as rows";

DdlEvent unlogged_change(const TableName& table, std::string reason) {
  return {.table = table_called(table), .reason = std::move(reason)};
}

// Rows of `from` may be in `to`, and yet no table has lost its name.
DdlEvent moved_rows(const TableName& from, const TableName& to, TableNames& names) {
  return {.what = What::dropped,
          .table = table_called(from),
          .to = table_called(names.add(to)),
          .is_name_reused = true};
}

// The table that had the new name is gone, and the old name may have been filled by another rename.
std::vector<DdlEvent> alterations_of_rename(const TableName& from, const TableName& to,
                                            std::span<const Effect> effects, const BinlogLookups& context) {
  if (to == from) return {};
  TableNames& names = *context.names;
  std::vector<DdlEvent> alterations;
  for (const auto& original : possible_originals(from))
    alterations.push_back(moved_rows(names.find(original), from, names));
  const auto takes_old_name = [&](const Effect& other) {
    return other.is == Effect::Is::rename && names.find(other.to) == from;
  };
  alterations.push_back(unlogged_change(to, "another table has taken its place"));
  const bool is_followed = context.has_in_scope(to.space) && !context.is_working_copy(to, {from.name});
  alterations.push_back({.what = is_followed ? What::renamed : What::dropped,
                         .table = table_called(from),
                         .to = table_called(to),
                         .is_name_reused = std::ranges::any_of(effects, takes_old_name)});
  return alterations;
}

}  // namespace

std::vector<Effect> effects_of(const Query& query, const BinlogLookups& context) {
  std::string scratch;
  const auto text =
      query.collation != 0 ? context.charset_of(query.collation).decode(query.text, scratch) : query.text;
  const auto has = [&](std::uint64_t mode) { return (query.sql_mode & mode) != 0; };
  const auto is_same_table = [&](const TableName& one, const TableName& other) {
    return context.names->folded(one) == context.names->folded(other);
  };
  return effects_of(text, {.database = query.database,
                           .dialect = {.is_mariadb = context.is_mariadb,
                                       .backslash_escapes = !has(no_backslash_escapes),
                                       .ansi_quotes = has(ansi_quotes_mode),
                                       .bracket_quotes = context.is_mariadb && has(mariadb_mssql_mode)},
                           .empty_string_is_null = context.is_mariadb && has(mariadb_empty_string_is_null),
                           .timestamps_are_required = context.timestamps_are_required,
                           .is_same_table = is_same_table});
}

std::vector<DdlEvent> alterations_of(const Query& query, const Effect& effect,
                                     std::span<const Effect> effects, const BinlogLookups& context) {
  using Is = Effect::Is;
  TableNames& names = *context.names;
  const TableName table = names.find(effect.table);
  if (effect.is == Is::unknown || (effect.is == Is::write && !context.confines_writes(table)))
    return {unlogged_change({}, logged_as_statement)};
  if (effect.is == Is::write) return {unlogged_change(table, logged_as_statement)};
  if (effect.is == Is::exchange) return {moved_rows(table, effect.to, names)};
  if (query.failed || (query.may_be_on_temporary_table && effect.is != Is::drop)) {
    const auto doubt =
        unlogged_change(table, "a statement on it failed part of the way, or was on a temporary table");
    if (effect.is != Is::rename) return {doubt};
    return {doubt, moved_rows(table, effect.to, names),
            unlogged_change(names.find(effect.to), "another table may have taken its place")};
  }
  if (effect.is == Is::rename) return alterations_of_rename(table, names.add(effect.to), effects, context);
  if (effect.is != Is::alter)
    return {{.what = effect.is == Is::drop ? What::dropped : What::emptied, .table = table_called(table)}};

  const AlterClauses& clauses = effect.clauses;
  if (!clauses.may_change_rows && !clauses.drops_index && clauses.columns.empty()) return {};
  DdlEvent alteration = unlogged_change(table, "ALTER TABLE may have changed its rows");
  alteration.evolve = [clauses, table, table_info = context.table_info,
                       is_strict = (query.sql_mode & strict_modes) != 0](const SourceSchema& before) {
    return evolve(before, clauses, table_info(table), is_strict);
  };
  return {alteration};
}

}  // namespace logwake::mysql
