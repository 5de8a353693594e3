#include "engine/outfitter.h"

#include <algorithm>
#include <ranges>

namespace logwake {

Blueprint blueprint_of(const Context& context, const Table& table) {
  const Layout& layout = table.layout;
  auto* collections = context.source.collections();
  if (collections == nullptr || !layout.form.documents || layout.form.changelog) return {};
  return {.description = collections->blueprint(table.source),
          .has_every_field = !layout.prunes() && layout.options.native.projections.empty()};
}

bool Outfitter::look_if_due() {
  return looking_.run_if_due([&] { furnish_all(false); });
}

void Outfitter::furnish_all(bool waits) {
  for (const auto& table : context_->state.tables | std::views::values) {
    if (table.detached() || table.needs_copy() || context_->stop.stop_requested()) continue;
    if (const auto blueprint = blueprint_of(*context_, table); !blueprint.description.empty())
      context_->sink.furnish(table.name(), blueprint, waits);
  }
}

}  // namespace logwake
