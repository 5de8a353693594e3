#include "rows/fold.h"

#include <algorithm>
#include <ranges>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace logwake {
namespace {

// At the index of each key's first change: its last change. Null elsewhere.
std::vector<const Change*> last_changes(std::span<const Change> changes) {
  const auto hash = [](const Change* change) { return absl::HashOf(change->key); };
  const auto equal = [](const Change* left, const Change* right) { return left->key == right->key; };
  // A set of pointers stays in the processor's cache, where a map from the keys would not.
  absl::flat_hash_set<const Change*, decltype(hash), decltype(equal)> firsts;
  firsts.reserve(changes.size());
  std::vector<const Change*> lasts(changes.size());
  for (const auto& change : changes)
    lasts[static_cast<std::size_t>(*firsts.insert(&change).first - changes.data())] = &change;
  return lasts;
}

}  // namespace

// Keys keep the order in which they first appear: they often rise with time, and indexes fill quickest so.
FoldedChanges fold(std::vector<Change> changes) {
  FoldedChanges folded;
  folded.replaced.reserve(static_cast<std::size_t>(std::ranges::count(changes, Op::update, &Change::op)));
  auto inserted_end = changes.begin();  // Never passes `first`, so it overwrites only what is done with.
  for (const auto [first, last] : std::views::zip(changes, last_changes(changes))) {
    if (last == nullptr) continue;
    if (last->op == Op::remove) {
      folded.removed.push_back(last->key);
    } else if (!last->after) {
      folded.not_sent.push_back(last->key);
    } else if (last->partial) {
      folded.partial.push_back(*last);
    } else if (first.op == Op::insert) {
      *inserted_end++ = *last;
    } else {
      folded.replaced.push_back(*last);
    }
  }
  changes.erase(inserted_end, changes.end());
  folded.inserted = std::move(changes);
  return folded;
}

NetChanges net_changes(std::span<const Change> changes) {
  const auto row_of = [](const Change& change) { return change.after.value_or(change.before.value_or("")); };
  const auto sign_of = [](const Change& change) { return change.op == Op::remove ? -1 : 1; };
  absl::flat_hash_map<std::string_view, int> counts;
  counts.reserve(changes.size());
  for (const auto& change : changes) counts[row_of(change)] += sign_of(change);

  NetChanges result;
  for (const auto& change : changes) {
    int& count = counts[row_of(change)];
    if (count * sign_of(change) <= 0) continue;
    count -= sign_of(change);
    (change.op == Op::remove ? result.removed : result.inserted).push_back(change);
  }
  return result;
}

void order_key_handovers(std::vector<Change>& changes) {
  // Each change's sort key is twice its index plus one, which leaves room to put another just before it.
  std::vector<std::pair<std::size_t, Change>> ordered;
  // The insert, if it is the last change to its key.
  absl::flat_hash_map<std::string_view, std::size_t> arrivals;
  for (const auto& change : changes) {
    const auto arrival = arrivals.extract(change.key);
    std::size_t place = (ordered.size() * 2) + 1;
    if (change.op == Op::insert) arrivals[change.key] = ordered.size();
    if (change.op == Op::remove && change.before && arrival) {
      const Change& insert = changes[arrival.mapped()];
      if (insert.position == change.position && !insert.partial && insert.after != change.before)
        place = arrival.mapped() * 2;
    }
    ordered.emplace_back(place, change);
  }
  std::ranges::sort(ordered, {}, &std::pair<std::size_t, Change>::first);
  changes.assign_range(ordered | std::views::values);
}

}  // namespace logwake
