#include "engine/complete.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "shape/fold.h"

namespace logwake {
namespace {

constexpr std::size_t max_fetched_bytes = 6 << 20;
constexpr std::size_t max_held_bytes = 32 << 20;

bool lacks_document(const Change& change) { return change.op == Op::update && !change.document; }

}  // namespace

void write_folded(const Context& context, Table& table, std::span<const Change> changes, Step& step) {
  const auto position = changes.back().position;
  auto folded = fold(changes);
  std::vector<Batch> fetched;
  std::size_t fetched_bytes = 0;
  const auto write_replaced = [&] {
    step.write(table, std::exchange(folded.replaced, {}), Expect::any_keys);
    fetched.clear();
    fetched_bytes = 0;
  };
  // The fetch goes first, as the sink may still be at work on the batch before.
  context.source.fetch(table.source, folded.not_sent, position, [&](const Batch& found) {
    folded.replaced.append_range(fetched.emplace_back(found).changes());
    fetched_bytes += found.bytes();
    if (fetched_bytes > max_fetched_bytes) write_replaced();
  });
  step.remove(table, folded.removed, position);
  step.write(table, folded.inserted, table.needs_copy() ? Expect::any_keys : Expect::new_keys);
  write_replaced();
}

void write_each(const Context& context, Table& table, std::span<const Change> changes, Step& step) {
  for (std::size_t quota = changes.size(); !changes.empty();) {
    std::vector<Change> run;
    std::vector<std::string_view> keys;
    absl::flat_hash_map<std::string_view, std::optional<std::string_view>> documents;
    for (const auto& change : changes) {
      if (lacks_document(change) && !documents.contains(change.key)) {
        if (keys.size() == quota) break;
        documents[keys.emplace_back(change.key)];
      }
      run.push_back(change);
    }

    std::vector<Batch> fetched;
    std::size_t bytes = 0;
    const auto fits = [&] { return bytes <= max_held_bytes || keys.size() == 1; };
    context.source.fetch(table.source, keys, run.back().position, [&](const Batch& found) {
      bytes += found.bytes();
      if (!fits()) return;
      for (const auto& row : fetched.emplace_back(found).changes()) documents[row.key] = row.document;
    });
    if (!fits()) {
      // Their size is known now, so the next run is one that fits in memory.
      quota = std::max(keys.size() * max_fetched_bytes / bytes, 1UZ);
      continue;
    }
    for (auto& change : run) {
      if (lacks_document(change)) change.document = documents[change.key];
    }
    step.write(table, run, Expect::new_keys);
    changes = changes.subspan(run.size());
  }
}

}  // namespace logwake
