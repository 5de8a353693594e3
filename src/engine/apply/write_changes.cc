#include "engine/apply/write_changes.h"

#include <algorithm>
#include <deque>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "engine/apply/changelog_writer.h"
#include "engine/apply/row_fetcher.h"
#include "engine/tables/discovery.h"
#include "model/tuple.h"
#include "rows/fold.h"
#include "rows/keys_and_digests.h"

namespace logwake {
namespace {

class ChangeWriter {
 public:
  ChangeWriter(Table& table, Commit& commit, std::string_view position, LogRange range)
      : table_{table},
        commit_{commit},
        position_{position},
        range_{range},
        fetcher_{table, commit, table.read_request()} {}

  void write_logged(std::vector<Change> changes) {
    const auto from_truncate = std::ranges::find_last(changes, Op::truncate, &Change::op);
    if (!from_truncate.empty() && !table_.mapping.changelog) {
      commit_.truncate(table_, from_truncate.front().position);
      changes.erase(changes.begin(), from_truncate.begin() + 1);
    }
    if (table_.lacks_key_paths()) {
      write_without_key_paths(std::move(changes));
      return;
    }
    std::deque<std::string> projected;
    if (!table_.mapping.changelog || filter_.can_precede_completion())
      changes = filter_.by_query_and_condition(std::move(changes), context_.source, table_.source, projected);
    has_unenforced_key(table_.mapping.source_schema.get()) ? write_with_unenforced_key(std::move(changes))
                                                           : write_with_patches(std::move(changes));
  }

 private:
  // A patch needs the sink to have the row as it was before. That is sure only once the log has passed the
  // end of the copy, and only if no filter may have kept the row out.
  bool may_patch(std::span<const Change> changes) const {
    const auto* attached = std::get_if<Attached>(&table_.phase);
    const TableMapping& mapping = table_.mapping;
    return std::ranges::any_of(changes, is_incomplete) && attached != nullptr && attached->read_until &&
           !context_.source.includes(*attached->read_until, changes.front().position) &&
           !context_.state.may_lack_rows && mapping.options.where.empty() && mapping.options.native.empty() &&
           !mapping.keyless && mapping.key_paths.empty() && commit_.can_patch(table_);
  }

  void write_with_patches(std::vector<Change> changes) {
    std::deque<std::string> storage;
    auto patches = may_patch(changes) ? take_patches(changes, table_.mapping.source_schema.get(), storage)
                                      : std::vector<Patch>{};
    write(std::exchange(changes, {}));
    if (patches.empty()) return;
    // Those rows may have made the table too wide for patches.
    const auto left =
        commit_.can_patch(table_) ? commit_.patch(table_, patches) : std::span<const Patch>{patches};
    if (left.empty()) return;
    for (const auto& patch : left) changes.push_back({.op = Op::update, .key = patch.change.key});
    write_folded(std::move(changes));
  }

  void write(std::vector<Change> changes) {
    const TableMapping& mapping = table_.mapping;
    if (mapping.changelog) {
      write_changelog(table_, changes, range_, commit_);
    } else if (mapping.keyless && mapping.only_appends()) {
      commit_.write(table_, changes, ExpectedKeys::new_keys);
    } else if (mapping.keyless) {
      const auto [inserted, removed] = net_changes(changes);
      commit_.remove_equal(table_, removed);
      commit_.write(table_, inserted, ExpectedKeys::new_keys);
    } else {
      write_folded(std::move(changes));
    }
  }

  // Where rows can share a key, a delete may take it from the wrong one, and an insert may hide a duplicate.
  // So the source has the last word on every key that a row took or left.
  void write_with_unenforced_key(std::vector<Change> changes) {
    const bool mirrors = !table_.mapping.changelog;
    const auto has_null_in_key = [](const Change& change) { return tuple::has_null(change.key); };
    bool may_have_duplicates = mirrors && std::erase_if(changes, has_null_in_key) > 0;
    order_key_handovers(changes);
    write(changes);

    // By key: its last insert or delete, and how many rows the source has with it.
    absl::flat_hash_map<std::string_view, std::pair<Op, int>> keys;
    for (const auto& change : changes) {
      if (change.op == Op::insert || change.op == Op::remove) keys[change.key].first = change.op;
    }
    if (!mirrors) absl::erase_if(keys, [](const auto& entry) { return entry.second.first != Op::remove; });
    const std::vector<std::string_view> asked{std::from_range, keys | std::views::keys};
    fetcher_.fetch(asked, position_, [&](const Batch& found) {
      auto rows = filter_.matching(found.as_copied(position_));
      std::erase_if(rows, [&](const Change& row) {
        auto entry = keys.find(row.key);
        if (entry == keys.end()) return true;
        auto& [last, count] = entry->second;
        may_have_duplicates = may_have_duplicates || count > 0;
        return count++ > 0 || last != Op::remove;
      });
      commit_.write(table_, rows, ExpectedKeys::any_keys);
    });
    auto* checker = context_.source.extension<KeyChecker>();
    if (checker != nullptr && mirrors && may_have_duplicates && still_has_key())
      checker->require_key(table_.read_request());
  }

  // A change of a key path comes as a delete and an insert, in either order, and in the sink both have one
  // key. So the source has the last word on each.
  void write_without_key_paths(std::vector<Change> changes) {
    std::deque<std::string> ids;
    for (auto& change : changes)
      change = {.op = Op::update, .key = ids.emplace_back(without_key_paths(change.key))};
    // Two rows that shared such a key in the past are no reason to stop.
    const Position head = context_.source.head();
    position_ = head;
    write_folded(std::move(changes));
  }

  // If the source has changed the table's key, rows may share the former one. The next poll of the catalog
  // then resyncs the table.
  bool still_has_key() const {
    const auto now = describe_now(context_.source, table_.source, table_.mapping, context_.encoding());
    return now && now->schema->key == table_.mapping.source_schema->key;
  }

  // Whether to delete a row that a fetch does not find. In other tables a later change will delete it.
  bool removes_unfound() const {
    return !table_.mapping.options.native.filters.empty() || table_.lacks_key_paths();
  }

  void write_folded(std::vector<Change> changes) {
    auto folded = fold(std::move(changes));
    std::vector<Batch> fetched;
    std::size_t fetched_bytes = 0;
    const auto write_replaced = [&] {
      if (!fetched.empty()) folded.replaced = filter_.by_condition(std::move(folded.replaced));
      write_whole(std::exchange(folded.replaced, {}));
      fetched.clear();
      fetched_bytes = 0;
    };
    absl::flat_hash_set<std::string_view> unfound;
    if (removes_unfound()) unfound.insert(folded.not_sent.begin(), folded.not_sent.end());
    // The fetch goes first, as the sink may still be at work on the batch before.
    fetcher_.fetch(folded.not_sent, position_, [&](const Batch& found) {
      for (const auto& row : fetched.emplace_back(found).changes()) {
        folded.replaced.push_back(row);
        if (unfound.empty()) continue;
        table_.lacks_key_paths() ? unfound.erase(without_key_paths(row.key)) : unfound.erase(row.key);
      }
      fetched_bytes += found.bytes();
      if (fetched_bytes > RowFetcher::usual_bytes) write_replaced();
    });
    std::ranges::copy_if(folded.not_sent, std::back_inserter(folded.removed),
                         [&](auto key) { return unfound.contains(key); });
    commit_.remove(table_, folded.removed, position_);
    commit_.write(table_, folded.inserted,
                  table_.needs_copy() ? ExpectedKeys::any_keys : ExpectedKeys::new_keys);
    write_replaced();
    // The sink may have their keys from before the changes that were folded away.
    for (auto& change : folded.partial) change.op = Op::update;
    fetcher_.for_each_run(folded.partial, std::bind_front(&ChangeWriter::write_completed, this));
  }

  void write_completed(std::span<const Change> partial, const RowFetcher::Found& rows) {
    std::vector<Change> ready;
    std::deque<std::string> completed;
    std::size_t bytes = 0;
    for (Change change : partial) {
      const auto row = rows.find(change.key);
      if (row == rows.end()) continue;
      change.after =
          completed.emplace_back(tuple::completed(change.after.value_or(""), row->second.after.value_or("")));
      bytes += completed.back().size();
      ready.push_back(change);
      if (bytes < RowFetcher::usual_bytes) continue;
      write_whole(filter_.by_condition(std::exchange(ready, {})));
      completed.clear();
      bytes = 0;
    }
    write_whole(filter_.by_condition(std::move(ready)));
  }

  // Rows that were fetched can turn out to be deletes. No two of these have one key.
  void write_whole(std::vector<Change> changes) {
    std::vector<std::string_view> removed;
    std::erase_if(changes, [&](const Change& change) {
      const bool removes = change.op == Op::remove;
      if (removes) removed.push_back(change.key);
      return removes;
    });
    commit_.remove(table_, removed, position_);
    commit_.write(table_, changes, ExpectedKeys::any_keys);
  }

  Table& table_;
  Commit& commit_;
  const Context& context_ = commit_.context();
  std::shared_ptr<const CompiledMapping> compiled_ = context_.compiled(table_);
  const RowFilter& filter_ = compiled_->filter;
  std::string_view position_;
  LogRange range_;
  RowFetcher fetcher_;
};

}  // namespace

void write_changes(Table& table, std::vector<Change> changes, LogRange range, Commit& commit) {
  ChangeWriter writer{table, commit, changes.back().position, range};
  writer.write_logged(std::move(changes));
}

}  // namespace logwake
