#include "engine/apply/changelog_writer.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "engine/apply/row_fetcher.h"
#include "rows/after_images/after_images.h"

namespace logwake {
namespace {

class ChangelogWriter {
 public:
  // Rows are fetched with no native query, because an update's patch describes the whole row.
  ChangelogWriter(Table& table, Commit& commit)
      : table_{table},
        commit_{commit},
        fetcher_{table, commit, {.table = table.source, .schema = table.mapping.source_schema}} {}

  void write(std::span<const Change> changes, LogRange range) {
    std::string_view from = range.from;
    fetcher_.for_each_run(changes, [&](std::span<const Change> run, const RowFetcher::Found& found) {
      const auto rest = std::span{run.end(), changes.end()};
      std::string_view until = range.until;
      if (!rest.empty()) until = rest.front().position == run.back().position ? "" : run.back().position;
      write_run(run, found, {.from = std::exchange(from, until), .until = until});
    });
  }

 private:
  void write_run(std::span<const Change> run, const RowFetcher::Found& found, LogRange range) {
    if (std::ranges::none_of(run, is_incomplete) || context_.settings.filters_log) {
      filter_.can_precede_completion() ? commit_.write(table_, run, ExpectedKeys::new_keys)
                                       : write_filtered({std::from_range, run});
      return;
    }
    const auto schema = table_.mapping.source_schema;
    const FetchedRows fetched = with_exactness(found, run, range.until);
    std::vector<Batch> batches;
    const auto images = after_images(run, schema.get(), fetched,
                                     [&] { return fetch_earlier(run, found, range.from, batches); });
    batches.clear();

    // Many changes can lack the same large value, so they are completed a few at a time.
    std::vector<Change> ready;
    std::deque<std::string> storage;
    std::size_t bytes = 0;
    for (const auto& logged : run) {
      const Change change = images->complete_next(storage);
      if (is_incomplete(logged)) bytes += change.after.value_or("").size();
      // If the row is gone from the source, the change itself has to show that it met `where:`.
      if (!change.partial || found.contains(change.key) || !filter_.matching({change}).empty())
        ready.push_back(change);
      if (bytes < RowFetcher::usual_bytes) continue;
      write_filtered(std::exchange(ready, {}));
      storage.clear();
      bytes = 0;
    }
    write_filtered(std::move(ready));
  }

  // A fetched row is as the run left it if the source read it as of the run's end, or says that the run's
  // last change to it wrote it, or has logged nothing since.
  FetchedRows with_exactness(const RowFetcher::Found& found, std::span<const Change> run,
                             std::string_view until) const {
    const auto is_known = [&](std::string_view position) {
      return !until.empty() && context_.source.includes(until, position);
    };
    const std::string_view end = run.back().position;
    const bool ends_whole = is_known(end);
    FetchedRows rows(found.size());
    bool has_inexact = false;
    for (const auto& last : run | std::views::reverse) {
      const auto entry = found.find(last.key);
      if (entry == found.end() || rows.contains(last.key)) continue;
      const Change& row = entry->second;
      const bool wrote_it = row.transaction != 0 && row.transaction == last.transaction;
      const bool is_exact = wrote_it ? ends_whole || last.position != end : ends_whole && row.position == end;
      rows[last.key] = {.bytes = row.after.value_or(""), .is_exact = is_exact};
      has_inexact = has_inexact || !is_exact;
    }
    if (has_inexact && ends_whole && is_known(context_.source.head())) {
      for (auto& row : rows | std::views::values) row.is_exact = true;
    }
    return rows;
  }

  // Fetches rows as of `from`, for the keys whose last fetch showed that the source can read the past.
  FetchedRows fetch_earlier(std::span<const Change> run, const RowFetcher::Found& found,
                            std::string_view from, std::vector<Batch>& batches) const {
    FetchedRows rows;
    if (from.empty()) return rows;
    auto keys = keys_needing_earlier(run);
    std::erase_if(keys, [&](auto key) { return !found.contains(key) || found.at(key).position.empty(); });
    std::size_t bytes = 0;
    fetcher_.fetch(keys, from, [&](const Batch& batch) {
      if (bytes > RowFetcher::most_bytes) return;
      bytes += batch.bytes();
      for (const auto& row : batches.emplace_back(batch).changes()) {
        if (row.position == from) rows[row.key] = {.bytes = row.after.value_or(""), .is_exact = true};
      }
    });
    return rows;
  }

  // Filters cannot be applied to a row that is gone. It may have left the native filter, and it counts as
  // failing `where:`.
  void write_filtered(std::vector<Change> changes) {
    const bool is_filtered = !table_.mapping.options.native.filters.empty();
    const bool drops_unknown = !table_.mapping.options.where.empty();
    std::erase_if(changes, [&](const Change& change) {
      return change.lacks_after() && (is_filtered ? change.op == Op::insert : drops_unknown);
    });
    for (auto& change : changes) {
      if (!is_filtered || !change.lacks_after()) continue;
      change.op = Op::remove;
      change.update_description.reset();
    }
    std::deque<std::string> projected;
    commit_.write(
        table_, filter_.by_query_and_condition(std::move(changes), context_.source, table_.source, projected),
        ExpectedKeys::new_keys);
  }

  Table& table_;
  Commit& commit_;
  const Context& context_ = commit_.context();
  std::shared_ptr<const CompiledMapping> compiled_ = context_.compiled(table_);
  const RowFilter& filter_ = compiled_->filter;
  RowFetcher fetcher_;
};

}  // namespace

void write_changelog(Table& table, std::span<const Change> changes, LogRange range, Commit& commit) {
  ChangelogWriter{table, commit}.write(changes, range);
}

}  // namespace logwake
