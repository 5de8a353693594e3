#include "engine/mend.h"

#include <absl/container/btree_set.h>

#include "engine/sieve.h"

namespace logwake {

void mend(const Context& context, Table& table, std::span<const Suspect> suspects, Step& step,
          const Observer& observer) {
  absl::btree_set<std::string> unfound;
  std::vector<std::string_view> extra;
  std::vector<std::string> removed;
  for (const auto& suspect : suspects) {
    const bool is_extra = suspect.verdict == Suspect::Verdict::extra;
    if (is_extra) extra.emplace_back(suspect.key);
    const auto key = is_extra ? source_key(table.layout, suspect.key) : suspect.source_key;
    if (key) unfound.insert(*key);
    if (key && is_extra && table.layout.form.removes_rows()) removed.push_back(*key);
  }
  // One that the source does have by now is written again below, before anybody sees it gone.
  if (table.layout.form.removes_rows()) step.remove_printed(table, extra);

  const Position& floor = context.floor(table);
  const std::vector<std::string> keys{std::from_range, unfound};
  context.source.fetch(table.projection(), std::vector<std::string_view>{std::from_range, keys}, floor,
                       [&](const Batch& found) {
                         const auto documents = Sieve{table.layout}.matching(as_copied(found, floor));
                         for (const auto& document : documents) unfound.erase(document.key);
                         step.write(table, documents, Expect::any_keys);
                         if (observer) observer(table, documents, step);
                       });
  step.note_read(table);
  // Those are gone already, and the sink may take one for a key just written, as 1.0 for 1.00.
  for (const auto& key : removed) unfound.erase(key);
  if (table.is_keyed_by_id_alone()) unfound.clear();  // It may be there under another shard key.
  step.remove(table, std::vector<std::string_view>{std::from_range, unfound}, floor);
  std::vector<Change> gone;
  for (const auto& key : unfound) gone.push_back({.op = Op::remove, .key = key});
  if (observer) observer(table, gone, step);
}

}  // namespace logwake
