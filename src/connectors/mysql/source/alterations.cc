#include "connectors/mysql/source/alterations.h"

#include <algorithm>

#include "connectors/mysql/source/describe.h"
#include "connectors/mysql/source/evolve.h"
#include "connectors/mysql/sql.h"
#include "connectors/mysql/statements/effects.h"

namespace logwake::mysql {
namespace {

using What = Alteration::What;

// Bits of `sql_mode`.
constexpr std::uint64_t no_backslash_escapes = 1U << 20U;
constexpr std::uint64_t strict_modes = 3U << 21U;

constexpr auto logged_as_statement =
    "a change that may have reached it was logged as a statement, and not as rows";

Alteration unseen(const TableName& table, std::string reason) {
  return {.table = table_called(table), .reason = std::move(reason)};
}

// The table that had the new name is gone, and the old name may have been filled by another rename.
void add_rename(const Effect& effect, std::span<const Effect> all, const Glossary& glossary,
                std::vector<Alteration>& alterations) {
  const bool is_refilled = std::ranges::contains(all, effect.table, &Effect::to);
  if (is_shadow(effect.to) || !glossary.has_in_scope(effect.to.space)) {
    if (!is_refilled) alterations.push_back({.what = What::dropped, .table = table_called(effect.table)});
    return;
  }
  alterations.push_back(unseen(effect.to, "another table has taken its place"));
  alterations.push_back({.what = What::renamed,
                         .table = table_called(effect.table),
                         .to = table_called(effect.to),
                         .is_refilled = is_refilled});
}

Alteration altered(const Effect& effect, const Query& query, const Glossary& glossary) {
  Alteration alteration = unseen(effect.table, "ALTER TABLE may have changed its rows");
  alteration.evolve = [effect, facts_of = glossary.facts_of,
                       is_strict = (query.sql_mode & strict_modes) != 0](const Definition& before) {
    return evolve(before, effect.clauses, facts_of(effect.table), is_strict);
  };
  return alteration;
}

}  // namespace

std::vector<Alteration> alterations_of(const Query& query, const Glossary& glossary) {
  std::string scratch;
  const auto text =
      query.collation != 0 ? glossary.charset_of(query.collation).decode(query.text, scratch) : query.text;
  const auto effects = effects_of(text, {.database = query.database,
                                         .backslash_escapes = (query.sql_mode & no_backslash_escapes) == 0,
                                         .folds_names = glossary.folds_names});

  std::vector<Alteration> alterations;
  for (const auto& effect : effects) {
    const bool is_doubtful =
        query.failed || (query.may_be_on_temporary_table && effect.is != Effect::Is::drop);
    const Clauses& clauses = effect.clauses;
    if (effect.is == Effect::Is::unknown ||
        (effect.is == Effect::Is::write && !glossary.contains_writes(effect.table))) {
      alterations.push_back(unseen({}, logged_as_statement));
    } else if (effect.is == Effect::Is::write) {
      alterations.push_back(unseen(effect.table, logged_as_statement));
    } else if (is_doubtful) {
      alterations.push_back(
          unseen(effect.table, "a statement on it failed part of the way, or was on a temporary table"));
      if (effect.is == Effect::Is::rename)
        alterations.push_back(unseen(effect.to, "another table may have taken its place"));
    } else if (effect.is == Effect::Is::rename) {
      add_rename(effect, effects, glossary, alterations);
    } else if (effect.is != Effect::Is::alter) {
      alterations.push_back({.what = effect.is == Effect::Is::drop ? What::dropped : What::emptied,
                             .table = table_called(effect.table)});
    } else if (clauses.may_change_rows || clauses.drops_index || !clauses.columns.empty()) {
      alterations.push_back(altered(effect, query, glossary));
    }
  }
  return alterations;
}

}  // namespace logwake::mysql
