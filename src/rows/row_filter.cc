#include "rows/row_filter.h"

#include <ranges>

#include "query/where_clause.h"

namespace logwake {
namespace {

using Match = sql::WhereClause::Verdict;

std::vector<std::string_view> rows_of(std::span<const Change> changes,
                                      std::optional<std::string_view> Change::* row) {
  std::vector<std::string_view> rows;
  for (const auto& change : changes) {
    if (const auto& bytes = change.*row) rows.push_back(*bytes);
  }
  return rows;
}

std::vector<Match> matches_of(sql::WhereClause& condition, std::span<const Change> changes,
                              std::optional<std::string_view> Change::* row) {
  const auto verdicts =
      naming_row(changes, [&](std::span<const Change> some) { return condition.judge(rows_of(some, row)); });
  std::vector<Match> each;
  for (auto next = verdicts.begin(); const auto& change : changes)
    each.push_back(change.*row ? *next++ : Match::unknown);
  return each;
}

std::vector<Change> filtered_changes(std::span<const Change> changes, std::span<const Match> were,
                                     std::span<const Match> are, bool uses_old_rows) {
  std::vector<Change> kept;
  for (const auto& [logged, was, is] : std::views::zip(changes, were, are)) {
    Change change = logged;
    const bool was_out = change.op == Op::insert || (uses_old_rows && was == Match::fails);
    const bool is_out = change.op == Op::remove || is == Match::fails;
    if (was_out && is_out) continue;
    if (is_out) {
      change.op = Op::remove;
      change.partial = false;
      change.after = change.update_description = std::nullopt;
    } else if (was_out && change.after) {
      change.op = Op::insert;
      change.before = change.update_description = std::nullopt;
    }
    kept.push_back(change);
  }
  return kept;
}

}  // namespace

RowFilter::RowFilter(TableName table, const ColumnOptions& options,
                     std::shared_ptr<const SourceSchema> schema, bool uses_old_rows)
    : table_{std::move(table)},
      where_{options.where},
      native_{options.native},
      schema_{std::move(schema)},
      uses_old_rows_{uses_old_rows},
      conditions_{[this] { return std::make_unique<sql::WhereClause>(where_, table_, schema_.get()); }} {}

RowFilter::~RowFilter() = default;

ReadRequest RowFilter::scan_request(const SourceTable& table) const {
  ReadRequest request{.table = table, .schema = schema_, .native = native_};
  // A condition is about the projected document, which a scan's filter does not see.
  if (!where_.empty() && !schema_ && native_.projections.empty())
    request.filter = std::make_shared<const Predicate>(conditions_.lease()->predicate());
  return request;
}

std::vector<Change> RowFilter::matching(std::vector<Change> rows) const {
  if (where_.empty() || rows.empty()) return rows;
  std::vector<Change> kept;
  for (const auto& [row, match] :
       std::views::zip(rows, matches_of(*conditions_.lease(), rows, &Change::after))) {
    if (match == Match::holds) kept.push_back(row);
  }
  return kept;
}

std::vector<Change> RowFilter::by_condition(std::vector<Change> changes) const {
  if (where_.empty() || changes.empty()) return changes;
  const auto condition = conditions_.lease();
  return filtered_changes(changes, matches_of(*condition, changes, &Change::before),
                          matches_of(*condition, changes, &Change::after), uses_old_rows_);
}

std::vector<Change> RowFilter::by_query_and_condition(std::vector<Change> changes, Source& source,
                                                      const SourceTable& table,
                                                      std::deque<std::string>& storage) const {
  if (native_.empty()) return by_condition(std::move(changes));
  const auto evaluated = [&](std::optional<std::string_view> Change::* row) {
    auto results = naming_row(changes, [&](std::span<const Change> some) {
      const auto rows = rows_of(some, row);
      return rows.empty() ? std::vector<std::optional<std::string>>{}
                          : source.as<NativeFilter>().evaluate({.table = table, .native = native_}, rows);
    });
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
  const auto are = evaluated(&Change::after);
  // A patch describes the whole document, and so could reveal what a projection leaves out.
  for (auto& change : changes)
    change.update_description = native_.projections.empty() ? change.update_description : std::nullopt;
  return by_condition(filtered_changes(changes, were, are, uses_old_rows_));
}

}  // namespace logwake
