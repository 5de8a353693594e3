#include "rows/patches.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include <absl/container/flat_hash_map.h>

#include "formats/bson/builder.h"
#include "model/tuple.h"

namespace logwake {
namespace {

// This and the next add an update to a patch of later ones. False, with no effect, if it does not tell
// enough.
bool add_earlier_tuple(Patch& patch, const Change& update, const SourceSchema& schema, std::string& built) {
  if (!update.partial || !update.after) return false;
  for (std::string_view cells = *update.after; const auto& column : schema.columns) {
    const bool is_sent = tuple::tag_of(tuple::take_bytes(cells)) != tuple::Tag::unsent;
    if (!is_sent && may_change_unsent(update, schema, column) && schema.needs(column.id)) return false;
  }
  auto& row = patch.change.after;
  row = row ? std::string_view{built = tuple::completed(*row, *update.after)} : *update.after;
  return true;
}

// A name with a dot is a path into a field, whose other parts only the whole document has.
bool add_earlier_document(Patch& patch, const Change& update, std::string& built) {
  if (update.after || !update.update_description) return false;
  const bson::Document description{*update.update_description};
  const auto updated = description.find("updatedFields");
  if (!updated || !description.child("truncatedArrays").empty()) return false;
  auto fields = patch.fields;
  const auto is_new = [&](std::string_view name) {
    const bool is_absent = !std::ranges::contains(fields, name);
    if (is_absent && fields.size() <= Patch::most_fields) fields.push_back(name);
    return is_absent;
  };
  bson::Builder row;
  row.add_all(bson::Document{patch.change.after.value_or(bson::Document{}.bytes())});
  for (const auto& field : updated->document()) {
    if (is_new(field.name())) row.add(field.name(), field);
  }
  for (const auto& name : description.child("removedFields")) is_new(name.string());
  if (fields.size() > Patch::most_fields ||
      std::ranges::any_of(fields, [](std::string_view name) { return name.contains('.') || name == "_id"; }))
    return false;
  patch.fields = std::move(fields);
  patch.change.after = built = row.view().bytes();
  return true;
}

}  // namespace

std::vector<Patch> take_patches(std::vector<Change>& changes, const SourceSchema* schema,
                                std::deque<std::string>& storage) {
  const auto may_patch = [](const Change& change) {
    return change.op == Op::update && (change.partial || !change.after);
  };
  if (std::ranges::none_of(changes, may_patch)) return {};

  constexpr auto closed = std::numeric_limits<std::size_t>::max();
  absl::flat_hash_map<std::string_view, std::size_t> indexes;  // Of each key's patch, while that can grow.
  indexes.reserve(changes.size());
  std::vector<Patch> patches;
  std::vector<Change> kept;
  const std::size_t first_built = storage.size();
  for (const auto& change : changes | std::views::reverse) {
    const auto [entry, is_last] =
        indexes.try_emplace(change.key, may_patch(change) ? patches.size() : closed);
    std::size_t& index = entry->second;
    if (is_last && index != closed) {
      patches.push_back(
          {.change = {
               .op = Op::update, .key = change.key, .position = change.position, .time = change.time}});
      storage.emplace_back();
    }
    if (index != closed && may_patch(change)) {
      std::string& built = storage[first_built + index];
      if (schema != nullptr ? add_earlier_tuple(patches[index], change, *schema, built)
                            : add_earlier_document(patches[index], change, built))
        continue;
    }
    index = closed;
    kept.push_back(change);
  }
  changes.assign_range(kept | std::views::reverse);
  std::erase_if(patches, [](const Patch& patch) { return !patch.change.after; });
  std::ranges::reverse(patches);
  return patches;
}

// A log can leave out a generated column whether it changed or not. Only such a column is computed and yet
// takes NULL, as other defaults are declared only for required columns.
bool may_change_unsent(const Change& change, const SourceSchema& schema, const Column& column) {
  const bool is_generated = column.declaration.has_computed_default && !column.declaration.required;
  return is_generated || schema.computed.contains(column.id) ||
         (change.edits_json && column.type.kind == Kind::json);
}

}  // namespace logwake
