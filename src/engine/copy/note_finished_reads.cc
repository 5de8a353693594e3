#include "engine/copy/note_finished_reads.h"

#include <ranges>
#include <vector>

#include "engine/tables/bulk_lookups.h"
#include "engine/tables/phases.h"

namespace logwake {

void note_finished_reads(const Context& context) {
  std::vector<Table*> finished;
  for (auto& table : context.state.active()) {
    const auto* attached = std::get_if<Attached>(&table.phase);
    if (attached == nullptr || attached->copying() || attached->read_until) continue;
    if (table.mapping.has_no_ids() || (!table.mapping.only_appends() && !context.state.position.empty()))
      finished.push_back(&table);
  }
  if (finished.empty()) return;
  const Position head = context.source.head();
  for (const auto group : finished | std::views::chunk(group_size)) {
    commit_alone(context, [&](Commit& commit) {
      for (Table* table : group) phases::note_read(*table, head, commit);
    });
  }
}

}  // namespace logwake
