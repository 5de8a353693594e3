#include "engine/sieve.h"

#include <ranges>

#include "sql/condition.h"

namespace logwake {
namespace {

using Match = sql::Condition::Verdict;

std::vector<std::string_view> rows_of(std::span<const Change> changes,
                                      std::optional<std::string_view> Change::* row) {
  std::vector<std::string_view> rows;
  for (const auto& change : changes) {
    if (const auto& bytes = change.*row) rows.push_back(*bytes);
  }
  return rows;
}

std::vector<Match> judged(sql::Condition& condition, std::span<const Change> changes,
                          std::optional<std::string_view> Change::* row) {
  const auto verdicts = condition.judge(rows_of(changes, row));
  std::vector<Match> each;
  for (auto next = verdicts.begin(); const auto& change : changes)
    each.push_back(change.*row ? *next++ : Match::unknown);
  return each;
}

std::vector<Change> rerouted(std::span<const Change> changes, std::span<const Match> were,
                             std::span<const Match> are, bool tells_history) {
  std::vector<Change> kept;
  for (const auto& [logged, was, is] : std::views::zip(changes, were, are)) {
    Change change = logged;
    const bool was_out = change.op == Op::insert || (tells_history && was == Match::fails);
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

}  // namespace

Projection Sieve::narrowed(const SourceTable& table) const {
  Projection projection{.table = table, .definition = definition_, .native = native_};
  // A condition is about the projected document, which a scan's filter does not see.
  if (!is_open() && !definition_ && native_.projections.empty())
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
  return rerouted(changes, judged(condition, changes, &Change::before),
                  judged(condition, changes, &Change::document), tells_history_);
}

std::vector<Change> Sieve::queried(std::vector<Change> changes, Source& source, const SourceTable& table,
                                   std::deque<std::string>& storage) const {
  if (native_.empty()) return changes;
  const auto evaluated = [&](std::optional<std::string_view> Change::* row) {
    const auto rows = rows_of(changes, row);
    auto results = rows.empty() ? std::vector<std::optional<std::string>>{}
                                : source.collections()->evaluate({.table = table, .native = native_}, rows);
    std::vector<Match> each;
    for (auto next = results.begin(); auto& change : changes) {
      each.push_back(Match::unknown);
      if (!(change.*row)) continue;
      auto& result = *next++;
      each.back() = result ? Match::holds : Match::fails;
      change.*row =
          result ? std::optional<std::string_view>{storage.emplace_back(std::move(*result))} : std::nullopt;
    }
    return each;
  };
  const auto were = evaluated(&Change::before);
  const auto are = evaluated(&Change::document);
  // Its paths and values are those of the whole document.
  for (auto& change : changes) change.patch = native_.projections.empty() ? change.patch : std::nullopt;
  return rerouted(changes, were, are, tells_history_);
}

}  // namespace logwake
