#include "connectors/kit/match_columns.h"

#include <algorithm>
#include <ranges>

namespace logwake {
namespace {

std::optional<Column> identify(const Column& logged, const SourceSchema& earlier, const SourceSchema& later) {
  const Column* was = earlier.find(logged.name);
  const Column* is = later.find(logged.name);
  if (was != nullptr && is != nullptr && was->id != is->id) return std::nullopt;
  if (was == nullptr && is == nullptr) return std::nullopt;
  const int id = (was != nullptr ? was : is)->id;
  for (const Column* known : {later.find(id), earlier.find(id)}) {
    if (known == nullptr || !known->has_type_of(logged)) continue;
    Column column = *known;
    column.name = logged.name;
    return column;
  }
  return std::nullopt;
}

// Of two columns that are both dropped by now, the one that was left may have been given the other's name.
// That matters only where rows are found by all their values.
bool may_go_by_another_name(const Column& missing, const SourceSchema& then, const SourceSchema& later) {
  return std::ranges::any_of(then.columns, [&](const Column& column) {
    return later.find(column.id) == nullptr && column.has_type_of(missing);
  });
}

bool knows_symbols(const SourceSchema& schema, const LoggedSchema& logged_schema) {
  return std::ranges::all_of(logged_schema.symbols,
                             [&](const auto& symbol) { return schema.symbols.contains(symbol); });
}

}  // namespace

std::optional<ColumnPlaces> match(const LoggedSchema& logged_schema, const SourceSchema& schema) {
  ColumnPlaces places;
  std::size_t next = 0;
  for (const auto& column : schema.columns) {
    const bool is_next = next < logged_schema.columns.size() &&
                         logged_schema.columns[next].name == column.name &&
                         logged_schema.columns[next].has_type_of(column);
    const bool is_computed = schema.computed.contains(column.id);
    if (!is_next && !is_computed) return std::nullopt;
    // A log that goes by names has every column, and a computed one as the writer's session saw it.
    const bool is_usable = is_next && !(is_computed && schema.has_no_ids);
    places.push_back(is_usable ? std::optional{next} : std::nullopt);
    if (is_next) ++next;
  }
  return next == logged_schema.columns.size() ? std::optional{places} : std::nullopt;
}

bool adds_to_schema(const LoggedSchema& logged_schema, const SourceSchema& schema) {
  const auto logs_more = [&](const Column& logged) {
    const Column* known = logged.key && !schema.has_no_ids ? schema.find(logged.name) : nullptr;
    return known != nullptr && !schema.replica_identity.contains(known->id);
  };
  return logged_schema.asks_for_resync ||
         (!logged_schema.part.empty() && !schema.parts.contains(logged_schema.part)) ||
         !knows_symbols(schema, logged_schema) || std::ranges::any_of(logged_schema.columns, logs_more);
}

bool may_have_stood_in(const SourceSchema& earlier, const SourceSchema& later) {
  const auto is_dropped = [&](const Column& column) { return later.find(column.id) == nullptr; };
  return !later.has_no_ids &&
         std::ranges::any_of(earlier.columns | std::views::reverse | std::views::take_while(is_dropped),
                             [&](const Column& dropped) {
                               return std::ranges::any_of(later.columns, [&](const Column& column) {
                                 return earlier.find(column.id) == nullptr && column.has_type_of(dropped);
                               });
                             });
}

std::optional<SourceSchema> interpolate(const SourceSchema& earlier, const LoggedSchema& logged_schema,
                                        const SourceSchema& later) {
  if (logged_schema.asks_for_resync ||
      (!logged_schema.part.empty() && !later.parts.contains(logged_schema.part)))
    return std::nullopt;
  if (!knows_symbols(later, logged_schema)) return std::nullopt;
  SourceSchema then = earlier;
  then.symbols.insert_range(later.symbols);
  then.excluded_by_ancestor.insert_range(later.excluded_by_ancestor);
  if (!logged_schema.part.empty()) then.parts.insert(logged_schema.part);
  then.columns.clear();
  for (const auto& logged : logged_schema.columns) {
    const auto column = identify(logged, earlier, later);
    if (!column || (!then.columns.empty() && then.columns.back().id >= column->id)) return std::nullopt;
    if (logged.key) then.replica_identity.insert(column->id);
    if (later.computed.contains(column->id)) then.computed.insert(column->id);
    then.columns.push_back(*column);
  }
  for (const auto& column : earlier.columns) {
    if (then.find(column.id) != nullptr) continue;
    if (earlier.computed.contains(column.id)) {
      then.columns.push_back(column);
    } else if (later.find(column.id) != nullptr ||
               (earlier.key.empty() && may_go_by_another_name(column, then, later))) {
      return std::nullopt;
    }
  }
  std::ranges::sort(then.columns, {}, &Column::id);
  const bool has_key = std::ranges::all_of(then.key, [&](int id) { return then.find(id) != nullptr; });
  return has_key ? std::optional{then} : std::nullopt;
}

}  // namespace logwake
