#include <algorithm>
#include <ranges>

#include "model/read_later_columns.h"
#include "model/tuple.h"
#include "rows/after_images/after_images.h"
#include "rows/patches.h"

namespace logwake {
namespace {

class RowAfterImages final : public AfterImages {
 public:
  RowAfterImages(std::span<const Change> changes, const SourceSchema& schema, const FetchedRows& fetched)
      : changes_{changes}, schema_{schema}, fetched_{fetched} {
    for (const auto& change : changes) {
      if (!change.partial) continue;
      rows_[change.key].changed_at.resize(schema.columns.size());
      if (change.other_key) rows_[*change.other_key].changed_at.resize(schema.columns.size());
    }
    for (std::size_t index = 0; index < changes.size(); ++index) note_changed_columns(index);
  }

  Change complete_next(std::deque<std::string>& storage) override {
    const std::size_t index = next_++;
    Change change = changes_[index];
    if (change.op == Op::truncate) {
      for (auto& row : rows_ | std::views::values) row.known.clear();
    }
    const auto entry = rows_.find(change.key);
    if (entry == rows_.end()) return change;
    Row& row = entry->second;
    if (change.op == Op::remove) {
      moving_ = {.key = change.key, .known = std::exchange(row.known, {})};
      return change;
    }
    if (change.op != Op::update) {
      const bool has_moved = change.other_key == moving_.key;
      row.known = has_moved ? std::exchange(moving_, {}).known : std::vector<tuple::MaybeCell>{};
    }
    learn(row, change);
    if (change.partial) fill(change, index, row, storage);
    if (!changes_[index].read_later.empty()) row.known.clear();
    return change;
  }

 private:
  struct Row {
    std::vector<std::size_t> changed_at;  // By column: the index of the last change that may have changed it.
    std::vector<tuple::MaybeCell> known;  // As of the change at hand.
  };

  // A key change is a delete and then an insert, and the row keeps its other values.
  struct Moving {
    std::string_view key;
    std::vector<tuple::MaybeCell> known;
  };

  void note_changed_columns(std::size_t index) {
    const Change& change = changes_[index];
    if (change.op == Op::truncate) truncated_at_ = index;
    const auto entry = rows_.find(change.key);
    if (entry == rows_.end()) return;
    auto cells = change.after.value_or("");
    for (std::size_t column = 0; auto& changed_at : entry->second.changed_at) {
      if (change.op != Op::update || tuple::take(cells) ||
          may_change_unsent(change, schema_, schema_.columns[column]))
        changed_at = index;
      ++column;
    }
  }

  void learn(Row& row, const Change& change) const {
    row.known.resize(schema_.columns.size());
    auto cells = change.after.value_or("");
    for (std::size_t column = 0; auto& known : row.known) {
      if (const auto sent = tuple::take(cells);
          sent || may_change_unsent(change, schema_, schema_.columns[column]))
        known = sent;
      ++column;
    }
  }

  void fill(Change& change, std::size_t index, const Row& row, std::deque<std::string>& storage) const {
    const auto entry = fetched_.find(change.key);
    const FetchedRow fetched = entry == fetched_.end() ? FetchedRow{} : entry->second;
    std::string& completed = storage.emplace_back();
    std::string later{change.read_later};
    auto cells = fetched.bytes;
    auto sent_cells = change.after.value_or("");
    for (const auto& [column, known, changed_at] :
         std::views::zip(schema_.columns, row.known, row.changed_at)) {
      const auto read = cells.empty() ? std::nullopt : tuple::take(cells);
      const bool is_read_exact = read && fetched.is_exact && std::max(changed_at, truncated_at_) <= index;
      const auto sent = tuple::take(sent_cells);
      const auto unsent = is_read_exact || !known ? read : known;
      tuple::append_maybe_cell(completed, sent ? sent : unsent);
      if (read && !is_read_exact && !known && schema_.wants(column.id)) read_later::add(later, column.name);
    }
    change.after = completed;
    if (!later.empty()) change.read_later = storage.emplace_back(std::move(later));
  }

  std::span<const Change> changes_;
  const SourceSchema& schema_;
  const FetchedRows& fetched_;
  absl::flat_hash_map<std::string_view, Row> rows_;  // Only those that some change lacks a part of.
  Moving moving_;
  std::size_t truncated_at_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<AfterImages> row_after_images(std::span<const Change> changes, const SourceSchema& schema,
                                              const FetchedRows& fetched) {
  return std::make_unique<RowAfterImages>(changes, schema, fetched);
}

}  // namespace logwake
