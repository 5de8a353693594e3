#include "engine/sieve.h"

#include <ranges>

#include "sql/condition.h"

namespace logwake {
namespace {

using Match = sql::Condition::Verdict;

std::vector<Match> judged(sql::Condition& condition, std::span<const Change> changes,
                          std::optional<std::string_view> Change::* row) {
  std::vector<std::string_view> rows;
  for (const auto& change : changes) {
    if (const auto& bytes = change.*row) rows.push_back(*bytes);
  }
  const auto verdicts = condition.judge(rows);
  std::vector<Match> each;
  for (auto next = verdicts.begin(); const auto& change : changes)
    each.push_back(change.*row ? *next++ : Match::unknown);
  return each;
}

}  // namespace

Projection Sieve::narrowed(const SourceTable& table) const {
  Projection projection{.table = table, .definition = definition_};
  if (!is_open() && !definition_)
    projection.filter =
        std::make_shared<const Predicate>(sql::Condition{where_, table_, nullptr}.predicate());
  return projection;
}

std::vector<Change> Sieve::matching(std::vector<Change> rows) const {
  if (is_open() || rows.empty()) return rows;
  sql::Condition condition{where_, table_, definition_.get()};
  std::vector<Change> kept;
  for (const auto& [row, match] : std::views::zip(rows, judged(condition, rows, &Change::document))) {
    if (match == Match::holds) kept.push_back(row);
  }
  return kept;
}

std::vector<Change> Sieve::sifted(std::vector<Change> changes) const {
  if (is_open() || changes.empty()) return changes;
  sql::Condition condition{where_, table_, definition_.get()};
  std::vector<Change> kept;
  for (auto [change, was, is] : std::views::zip(changes, judged(condition, changes, &Change::before),
                                                judged(condition, changes, &Change::document))) {
    const bool was_out = change.op == Op::insert || (tells_history_ && was == Match::fails);
    const bool is_out = change.op == Op::remove || is == Match::fails;
    if (was_out && is_out) continue;
    if (is_out) {
      change.op = Op::remove;
      change.partial = false;
      change.document = change.patch = std::nullopt;
    } else if (was_out && change.document) {
      change.op = Op::insert;
      change.before = change.patch = std::nullopt;
    }
    kept.push_back(change);
  }
  return kept;
}

}  // namespace logwake
