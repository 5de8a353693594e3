#include "rows/tuples/renumber.h"

#include <map>
#include <ranges>

namespace logwake {

SourceSchema renumbered(SourceSchema found, const SourceSchema& known) {
  if (!found.has_no_ids) return found;
  std::vector<const Column*> hidden_and_gone;
  int last_id = 0;
  for (const auto& column : known.columns) {
    last_id = std::max(last_id, column.id);
    if (!known.wants(column.id) && found.find(column.name) == nullptr) hidden_and_gone.push_back(&column);
  }
  std::map<int, int> ids;
  for (const auto& column : found.columns) {
    if (const Column* same_name = known.find(column.name)) ids[column.id] = same_name->id;
  }
  for (const Column* gone : hidden_and_gone) {
    const auto resemblance = [&](const Column& column) {
      return std::pair{!ids.contains(column.id), column.type == gone->type};
    };
    ids.try_emplace(std::ranges::max(found.columns, {}, resemblance).id, gone->id);
  }
  for (auto& column : found.columns)
    column.id = ids.contains(column.id) ? ids[column.id] : ids[column.id] = ++last_id;

  const auto translate = [&](auto& list) {
    list = {std::from_range, list | std::views::transform([&](int id) { return ids.at(id); })};
  };
  translate(found.key);
  for (auto* set : {&found.replica_identity, &found.computed, &found.unwanted, &found.tested})
    translate(*set);
  std::ranges::for_each(found.unique, translate);
  return found;
}

std::optional<SourceSchema> schema_when_logged(const SourceSchema& known, const LoggedSchema& logged) {
  SourceSchema then{.columns = logged.columns,
                    .fingerprint = known.fingerprint,
                    .has_no_ids = true,
                    .has_unclean_text = known.has_unclean_text};
  for (int id = 0; auto& column : then.columns) {
    column.id = ++id;
    column.key = false;
    const Column* same_name = known.find(column.name);
    if (same_name != nullptr && same_name->has_type_of(column)) column.declaration = same_name->declaration;
    then.replica_identity.insert(id);
  }
  then = renumbered(std::move(then), known);
  if (!std::ranges::all_of(known.key, [&](int id) { return then.find(id) != nullptr; })) return std::nullopt;
  then.key = known.key;
  if (known.enforces_key()) then.unique.emplace_back(std::from_range, known.key);
  return then;
}

}  // namespace logwake
