#include "rows/tuples/merge_schemas.h"

#include <algorithm>
#include <ranges>

#include "rows/tuples/renumber.h"

namespace logwake {
namespace {

Column wider_of(const Column& known, const Column& incoming) {
  Column wider = incoming;
  if (widens(incoming, known)) {
    wider = known;
    wider.name = incoming.name;
  } else if (!widens(known, incoming)) {
    const Type numeric{Kind::numeric};
    const bool are_numbers = widens(known.type, numeric) && widens(incoming.type, numeric);
    wider = {.id = incoming.id, .name = incoming.name, .type = are_numbers ? numeric : Type{Kind::text}};
  }
  wider.initial = known.initial;  // A later default is not that of the old rows.
  return wider;
}

}  // namespace

bool has_same_columns_and_key(const SourceSchema& known, const SourceSchema& incoming) {
  const auto key_places = [](const SourceSchema& schema) {
    return schema.key | std::views::transform([&](int id) { return schema.index_of(id); });
  };
  const auto is_same = [](const Column& a, const Column& b) { return a.name == b.name && a.has_type_of(b); };
  return std::ranges::equal(known.columns, incoming.columns, is_same) &&
         std::ranges::equal(key_places(known), key_places(incoming));
}

std::optional<SourceSchema> merge_schemas(const SourceSchema& known, const SourceSchema& incoming) {
  const SourceSchema now = renumbered(incoming, known);
  if (std::set<int>{std::from_range, now.key} != std::set<int>{std::from_range, known.key})
    return std::nullopt;
  SourceSchema both = known;
  both.has_unclean_text = known.has_unclean_text || incoming.has_unclean_text;
  for (const auto& column : now.columns) {
    const auto had = std::ranges::find(both.columns, column.id, &Column::id);
    both.replica_identity.insert(column.id);
    if (had != both.columns.end()) {
      *had = wider_of(*had, column);
      continue;
    }
    // If it is an old column under a new name, the old rows have values of their own.
    both.columns.push_back(column);
    for (const auto& old : known.columns) {
      if (now.find(old.id) != nullptr || !old.has_type_of(column)) continue;
      both.columns[both.index_of(old.id)].initial.reset();
      both.columns.back().initial.reset();
    }
  }
  return both;
}

}  // namespace logwake
