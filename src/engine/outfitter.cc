#include "engine/outfitter.h"

#include <algorithm>
#include <ranges>

namespace logwake {
namespace {

constexpr std::chrono::steady_clock::duration outfit_interval = std::chrono::seconds{2};

// Many collections are looked at less often, so that it takes a twentieth of the time at most.
constexpr int rest_after_outfit = 20;

}  // namespace

Blueprint blueprint_of(const Context& context, const Table& table) {
  const Layout& layout = table.layout;
  auto* collections = context.source.collections();
  if (collections == nullptr || !layout.form.documents || layout.form.changelog) return {};
  return {.description = collections->blueprint(table.source),
          .has_every_field = !layout.prunes() && layout.options.native.projections.empty()};
}

bool Outfitter::look_if_due() {
  const auto began = std::chrono::steady_clock::now();
  if (began < next_look_) return false;
  furnish_all(false);
  const auto ended = std::chrono::steady_clock::now();
  next_look_ = ended + std::max(outfit_interval, (ended - began) * rest_after_outfit);
  return true;
}

void Outfitter::furnish_all(bool waits) {
  for (const auto& table : context_->state.tables | std::views::values) {
    if (table.detached() || table.needs_copy() || context_->stop.stop_requested()) continue;
    if (const auto blueprint = blueprint_of(*context_, table); !blueprint.description.empty())
      context_->sink.furnish(table.name(), blueprint, waits);
  }
}

}  // namespace logwake
