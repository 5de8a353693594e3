#include "engine/survey.h"

#include "shape/tuples/choose.h"

namespace logwake {

std::vector<Discovered> survey(Source& source, const Settings& settings, const Limits& limits) {
  auto catalog = source.discover();
  for (auto& [table, obstacle, blocked, definition] : catalog) {
    if (obstacle || !settings.selection.includes(table.name)) continue;
    const auto options = settings.selection.options(table.name);
    if (definition) {
      auto chosen = choose(*definition, table.name, options, form_of(source, table, settings, limits));
      if (chosen) definition = std::make_shared<const Definition>(std::move(*chosen));
      if (!chosen) obstacle = chosen.error();
    } else if (!options.key.empty()) {
      obstacle.emplace(Remedy::reconfigure, table.name.text() + " holds documents, whose key is always _id",
                       "remove key:");
    }
    blocked = obstacle.has_value();
  }
  return catalog;
}

std::optional<Definition> current_definition(Source& source, const SourceTable& table,
                                             const ColumnOptions& options, Form form) {
  const auto found = source.catalog()->describe(table);
  if (!found || found->obstacle) return std::nullopt;
  auto chosen = choose(*found->definition, table.name, options, form);
  return chosen ? std::optional{std::move(*chosen)} : std::nullopt;
}

Form form_of(const Source& source, const SourceTable& table, const Settings& settings, const Limits& limits) {
  return {.changelog = settings.changelog,
          .lines = limits.holds_lines,
          .keyless = table.keyless,
          .tuples = source.catalog() != nullptr};
}

}  // namespace logwake
