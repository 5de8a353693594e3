#include "engine/complete.h"

#include <algorithm>
#include <deque>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "engine/sieve.h"
#include "formats/bson/key.h"
#include "formats/tuple.h"
#include "shape/fold.h"
#include "shape/tuples/align.h"

namespace logwake {
namespace {

constexpr std::size_t max_fetched_bytes = 6 << 20;
constexpr std::size_t max_held_bytes = 32 << 20;

bool is_incomplete(const Change& change) { return change.partial || change.lacks_document(); }

class Writer {
 public:
  Writer(const Context& context, Table& table, Step& step, std::string_view position)
      : context_{context}, table_{table}, step_{step}, position_{position}, sieve_{table.layout} {}

  void write(std::span<const Change> changes) {
    const Form form = table_.layout.form;
    if (form.changelog || (form.keyless && form.lines)) {
      write_each(changes, Expect::new_keys);
    } else if (form.keyless) {
      const auto [inserted, removed] = net(changes);
      step_.remove_rows(table_, removed);
      step_.write(table_, inserted, Expect::new_keys);
    } else {
      write_folded(changes);
    }
  }

  // Where rows can share a key, a delete may take it from the wrong one, and an insert may hide a twin. So
  // the source has the last word on every key that a row took or left.
  void write_contested(std::vector<Change> changes) {
    const bool mirrors = !table_.layout.form.changelog;
    const auto has_null = [](const Change& change) { return tuple::has_null(change.key); };
    bool doubtful = mirrors && std::erase_if(changes, has_null) > 0;
    untangle(changes);
    write(changes);

    absl::flat_hash_map<std::string_view, std::pair<Op, int>>
        keys;  // The last that happened, and the rows found.
    for (const auto& change : changes) {
      if (change.op == Op::insert || change.op == Op::remove) keys[change.key].first = change.op;
    }
    if (!mirrors) absl::erase_if(keys, [](const auto& entry) { return entry.second.first != Op::remove; });
    const std::vector<std::string_view> asked{std::from_range, keys | std::views::keys};
    fetch(asked, position_, [&](const Batch& found) {
      auto rows = sieve_.matching(as_copied(found, position_));
      std::erase_if(rows, [&](const Change& row) {
        auto entry = keys.find(row.key);
        if (entry == keys.end()) return true;
        auto& [last, count] = entry->second;
        doubtful = doubtful || count > 0;
        return count++ > 0 || last != Op::remove;
      });
      step_.write(table_, rows, Expect::any_keys);
    });
    if (mirrors && doubtful) context_.source.catalog()->require_key(table_.projection());
  }

  // A key change comes as a delete and an insert, in either order, and both have one `_id`. So the source has
  // the last word on each.
  void write_by_id(std::vector<Change> changes) {
    std::deque<std::string> ids;
    for (auto& change : changes)
      change = {.op = Op::update, .key = ids.emplace_back(bson::id_key_of(change.key))};
    // Two documents that shared an `_id` in the past are no reason to stop.
    const Position head = context_.source.head();
    position_ = head;
    write_folded(changes);
  }

 private:
  // Otherwise a row that is not found has a change still to come, which removes it.
  bool removes_unfound() const {
    return !table_.layout.options.native.filters.empty() || table_.is_keyed_by_id_alone();
  }

  void fetch(std::span<const std::string_view> keys, std::string_view at,
             const std::function<void(const Batch&)>& take) {
    if (keys.empty() || !context_.settings.stages.empty()) return;
    context_.source.fetch(table_.projection(), keys, at, take);
    step_.note_read(table_);
  }

  std::string key_in_sink(const Change& row) const {
    if (!table_.is_keyed_by_id_alone()) return std::string{row.key};
    return bson::id_key_of(row.key);
  }

  void write_folded(std::span<const Change> changes) {
    auto folded = fold(changes);
    std::vector<Batch> fetched;
    std::size_t fetched_bytes = 0;
    const auto write_replaced = [&] {
      if (!fetched.empty()) folded.replaced = sieve_.sifted(std::move(folded.replaced));
      write_whole(std::exchange(folded.replaced, {}), Expect::any_keys);
      fetched.clear();
      fetched_bytes = 0;
    };
    absl::flat_hash_set<std::string_view> unfound;
    if (removes_unfound()) unfound.insert(folded.not_sent.begin(), folded.not_sent.end());
    // The fetch goes first, as the sink may still be at work on the batch before.
    fetch(folded.not_sent, position_, [&](const Batch& found) {
      for (const auto& row : fetched.emplace_back(found).changes()) {
        folded.replaced.push_back(row);
        if (!unfound.empty()) unfound.erase(key_in_sink(row));
      }
      fetched_bytes += found.bytes();
      if (fetched_bytes > max_fetched_bytes) write_replaced();
    });
    std::ranges::copy_if(folded.not_sent, std::back_inserter(folded.removed),
                         [&](auto key) { return unfound.contains(key); });
    step_.remove(table_, folded.removed, position_);
    step_.write(table_, folded.inserted, table_.needs_copy() ? Expect::any_keys : Expect::new_keys);
    write_replaced();
    // The sink may have their keys from before the changes that were folded away.
    for (auto& change : folded.partial) change.op = Op::update;
    write_each(folded.partial, Expect::any_keys);
  }

  using Found = absl::flat_hash_map<std::string_view, std::optional<std::string_view>>;

  void write_each(std::span<const Change> changes, Expect expect) {
    for (std::size_t quota = changes.size(); !changes.empty();) {
      std::vector<std::string_view> keys;
      Found rows;
      const auto end = std::ranges::find_if(changes, [&](const Change& change) {
        if (!is_incomplete(change) || rows.contains(change.key)) return false;
        if (keys.size() == quota) return true;
        rows[keys.emplace_back(change.key)];
        return false;
      });
      const std::span run{changes.begin(), end};

      std::vector<Batch> fetched;
      std::size_t bytes = 0;
      const auto fits = [&] { return bytes <= max_held_bytes || keys.size() == 1; };
      fetch(keys, run.back().position, [&](const Batch& found) {
        bytes += found.bytes();
        if (!fits()) return;
        for (const auto& row : fetched.emplace_back(found).changes()) rows[row.key] = row.document;
      });
      if (!fits()) {
        // Their size is known now, so the next run is one that fits in memory.
        quota = std::max(keys.size() * max_fetched_bytes / bytes, 1UZ);
        continue;
      }
      keys.empty() ? step_.write(table_, run, expect) : write_completed(run, rows, expect);
      changes = changes.subspan(run.size());
    }
  }

  // Many changes can lack the same large value, so they are completed a few at a time.
  void write_completed(std::span<const Change> changes, Found& rows, Expect expect) {
    std::vector<Change> ready;
    std::deque<std::string> tuples;
    std::size_t bytes = 0;
    for (Change change : changes) {
      const auto row = is_incomplete(change) ? rows[change.key] : std::nullopt;
      if (row && change.document) {
        change.document = tuples.emplace_back(tuple::completed(*change.document, *row));
        bytes += tuples.back().size();
      } else if (row) {
        change.document = row;
      } else if (is_incomplete(change) && removes_unfound()) {
        if (change.op == Op::insert) continue;
        change.op = Op::remove;
        change.patch.reset();
      }
      // Of a row that is gone, the change itself has to show that it met `where:`.
      if (row ||
          (table_.layout.form.changelog && (!is_incomplete(change) || !sieve_.matching({change}).empty())))
        ready.push_back(change);
      if (bytes < max_fetched_bytes) continue;
      write_whole(sieve_.sifted(std::exchange(ready, {})), expect);
      tuples.clear();
      bytes = 0;
    }
    write_whole(sieve_.sifted(std::move(ready)), expect);
  }

  // Rows that were fetched can turn out to be deletes. In a mirror, no two of these have one key.
  void write_whole(std::vector<Change> changes, Expect expect) {
    std::vector<std::string_view> removed;
    std::erase_if(changes, [&](const Change& change) {
      const bool removes = change.op == Op::remove && !table_.layout.form.changelog;
      if (removes) removed.push_back(change.key);
      return removes;
    });
    step_.remove(table_, removed, position_);
    step_.write(table_, changes, expect);
  }

  const Context& context_;
  Table& table_;
  Step& step_;
  std::string_view position_;
  Sieve sieve_;
};

}  // namespace

void write_changes(const Context& context, Table& table, std::vector<Change> changes, Step& step) {
  if (changes.empty()) return;
  Writer writer{context, table, step, changes.back().position};
  const auto from_truncate = std::ranges::find_last(changes, Op::truncate, &Change::op);
  if (!from_truncate.empty() && !table.layout.form.changelog) {
    step.truncate(table, from_truncate.front().position);
    changes.erase(changes.begin(), from_truncate.begin() + 1);
  }
  if (table.is_keyed_by_id_alone()) {
    writer.write_by_id(std::move(changes));
    return;
  }
  const Sieve sieve{table.layout};
  std::deque<std::string> projected;
  changes = sieve.sifted(sieve.queried(std::move(changes), context.source, table.source, projected));
  const auto& definition = table.layout.definition;
  if (definition && !definition->key.empty() && !definition->enforces_key()) {
    writer.write_contested(std::move(changes));
  } else {
    writer.write(changes);
  }
}

}  // namespace logwake
