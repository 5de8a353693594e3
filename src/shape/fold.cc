#include "shape/fold.h"

#include <absl/container/flat_hash_map.h>

namespace logwake {

Folded fold(std::span<const Change> changes) {
  struct Life {
    bool starts_here;
    Change last;
  };
  // In the order in which keys first appear: they often rise with time, and indexes fill quickest so.
  std::vector<Life> lives;
  absl::flat_hash_map<std::string_view, std::size_t> index(changes.size());
  for (const auto& change : changes) {
    const auto [entry, is_new] = index.try_emplace(change.key, lives.size());
    if (is_new) lives.push_back({.starts_here = change.op == Op::insert});
    lives[entry->second].last = change;
  }

  Folded folded;
  for (const auto& [starts_here, last] : lives) {
    if (last.op == Op::remove) {
      folded.removed.push_back(last.key);
    } else if (!last.document) {
      folded.not_sent.push_back(last.key);
    } else {
      (starts_here ? folded.inserted : folded.replaced).push_back(last);
    }
  }
  return folded;
}

}  // namespace logwake
