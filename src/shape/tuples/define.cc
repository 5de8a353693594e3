#include "shape/tuples/define.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "formats/cell_text.h"
#include "shape/messages/structs.h"
#include "shape/names.h"
#include "shape/tuples/hold.h"
#include "shape/tuples/objects.h"

namespace logwake {
namespace {

// With the source's id and name still.
Column as_wanted(const Layout& layout, Column column) {
  const auto pin = layout.options.types.find(column.name);
  if (pin != layout.options.types.end()) column = {.id = column.id, .name = column.name, .type = pin->second};
  if (layout.form.changelog) column.initial.reset();
  column.declaration = {};
  column.key = !layout.form.changelog && std::ranges::contains(layout.definition->key, column.id);
  return column;
}

void remove_fields(Layout& layout) {
  const Definition& definition = *layout.definition;
  std::set<int> dropped;
  std::erase_if(layout.fields, [&](const Field& field) {
    const Column* source = definition.find(field.source);
    const bool wanted = source == nullptr || definition.wants(source->id);
    if (source != nullptr && wanted &&
        (!layout.form.changelog || widens(layout.column(field.column), as_wanted(layout, *source))))
      return false;
    (layout.form.changelog && wanted ? layout.spare : dropped)
        .insert({field.column, field.raw.value_or(field.column)});
    return true;
  });
  for (const int id : layout.spare) {
    if (layout.options.exclude.contains(layout.column(id).name)) dropped.insert(id);
  }
  std::erase_if(layout.schema.columns, [&](const Column& column) { return dropped.contains(column.id); });
  std::erase_if(layout.spare, [&](int id) { return dropped.contains(id); });
}

// A spare column gives up its name to one that is live.
std::string take_name(Layout& layout, const std::string& name, const Limits& limits) {
  const auto holder = std::ranges::find(layout.schema.columns, name, &Column::name);
  if (holder != layout.schema.columns.end() && layout.spare.contains(holder->id))
    holder->name = layout.free_name(name, limits);
  return layout.free_name(name, limits);
}

void update_fields(Layout& layout, const Limits& limits) {
  const auto source_of = [&](const Field& field) {
    return as_wanted(layout, *layout.definition->find(field.source));
  };
  // Names can be swapped, so all the old ones go first.
  for (const auto& field : layout.fields) {
    if (field.name == source_of(field).name) continue;
    layout.column(field.column).name.clear();
    layout.column(field.raw.value_or(field.column)).name.clear();
  }
  for (auto& field : layout.fields) {
    const Column source = source_of(field);
    Column& column = layout.column(field.column);
    column.type = source.type;
    column.origin = source.origin;
    column.key = source.key;
    if (std::exchange(field.name, source.name) == source.name) continue;
    column.name = take_name(layout, spell_column(source.name, limits), limits);
    if (field.raw) layout.column(*field.raw).name = take_name(layout, spell_raw(column.name, limits), limits);
  }
}

bool holds_initial(const Column& column, const Limits& limits) {
  if (!column.initial || column.origin.system == limits.system) return true;
  std::string scratch;
  const auto cell = parse_cell(*column.initial, column.type.kind, scratch);
  return cell && held(*cell, column.type, limits, scratch);
}

void add_fields(Layout& layout, const Limits& limits) {
  for (const auto& source : layout.definition->columns) {
    if (!layout.definition->wants(source.id) ||
        std::ranges::contains(layout.fields, source.id, &Field::source))
      continue;
    Column column = as_wanted(layout, source);
    if (!holds_initial(column, limits)) column.initial.reset();
    column.name = spell_column(source.name, limits);
    if (layout.form.changelog) column.name = take_name(layout, column.name, limits);
    layout.fields.push_back(
        {.name = source.name, .column = layout.add_column(std::move(column), limits), .source = source.id});
  }
}

// With no rewrite at the source, such a change leaves every value as it was spelled.
bool is_spelled_alike(const Column& before, const Column& after) {
  const bool unbounded = before.type.kind == Kind::decimal && after.type.kind == Kind::numeric;
  return widens(before, after) &&
         (unbounded || (before.type.kind == after.type.kind && before.type.scale == after.type.scale));
}

// Only a mirror table can give a new column's default to its old rows.
bool can_add(const Layout& layout, const Column& column) {
  if (layout.definition->computed.contains(column.id)) return false;
  if (!column.initial) return true;
  const auto field = std::ranges::find(layout.fields, column.id, &Field::source);
  return field != layout.fields.end() && layout.schema.find(field->column)->initial;
}

}  // namespace

Layout defined(Layout layout, Definition definition, const Limits& limits) {
  layout.form.keyless = definition.key.empty();
  layout.definition = std::make_shared<const Definition>(std::move(definition));
  if (layout.form.documents)
    layout.schema.columns.front().key = !layout.form.keyless || layout.form.changelog;
  if (layout.form.whole()) return layout;
  remove_fields(layout);
  update_fields(layout, limits);
  add_fields(layout, limits);
  layout.schema.key_order.clear();
  if (layout.form.changelog) return layout;
  for (const auto& column : layout.id_columns()) layout.schema.key_order.push_back(column.id);
  return layout;
}

Layout rebound(Layout layout, const Definition& other) {
  const auto earlier = layout.definition;
  const auto id_of = [&](int id) {
    const Column* namesake = other.find(earlier->find(id)->name);
    return namesake != nullptr ? namesake->id
                               : std::numeric_limits<int>::min() + static_cast<int>(earlier->index_of(id));
  };
  Definition definition{.columns = earlier->columns, .fingerprint = other.fingerprint};
  for (auto& column : definition.columns) column.id = id_of(column.id);
  for (const int id : earlier->key) definition.key.push_back(id_of(id));
  for (const int id : earlier->unwanted) definition.unwanted.insert(id_of(id));
  for (auto& field : layout.fields) field.source = id_of(field.source);
  layout.definition = std::make_shared<const Definition>(std::move(definition));
  return layout;
}

bool is_seamless(const Layout& before, const Layout& after) {
  const Definition& old = *before.definition;
  const Definition& now = *after.definition;
  const bool whole = after.form.whole();
  if (old.key != now.key || (old.enforces_key() && !now.enforces_key()) ||
      (!whole && !keeps_rows(before, after)))
    return false;
  if (!std::ranges::includes(now.parts, old.parts) || (after.form.debezium && !encodes_alike(old, now)) ||
      !spells_keys_alike(before, after))
    return false;
  const auto is_tested_alike = [&](int id) { return old.find(id)->has_type_of(*now.find(id)); };
  if (old.tested != now.tested || !std::ranges::all_of(now.tested, is_tested_alike)) return false;
  // A row that is held whole has no column to alter.
  const auto is_lost = [&](const Column& column) {
    return old.wants(column.id) && (now.find(column.id) == nullptr || !now.wants(column.id));
  };
  if (whole && std::ranges::any_of(old.columns, is_lost)) return false;

  return std::ranges::all_of(now.columns, [&](const Column& column) {
    if (!now.wants(column.id)) return true;
    // The log goes by names, so it cannot have told two columns apart that had the same.
    if (const Column* namesake = old.find(column.name); namesake != nullptr && namesake->id != column.id)
      return false;
    const Column* was = old.find(column.id);
    if (was == nullptr) return can_add(after, column);
    // Pins go by name.
    const bool pins_differ =
        after.options.types.contains(was->name) || after.options.types.contains(column.name);
    return old.wants(column.id) && is_spelled_alike(*was, column) &&
           (was->name == column.name || (!whole && !pins_differ));
  });
}

bool spells_keys_alike(const Layout& before, const Layout& after) {
  if (!after.form.messages) return true;
  const auto spelling = [](const Layout& layout) {
    return layout.form.schemas ? StructWriter{*layout.definition}.key_fields()
                               : ObjectWriter{layout}.key_names();
  };
  return spelling(before) == spelling(after);
}

bool keeps_rows(const Layout& before, const Layout& after) {
  return before.schema.key_order == after.schema.key_order && before.form == after.form &&
         std::ranges::all_of(before.fields, [&](const Field& field) {
           const auto kept = std::ranges::find(after.fields, field.source, &Field::source);
           return kept == after.fields.end() ||
                  (kept->column == field.column &&
                   widens(*before.schema.find(field.column), *after.schema.find(field.column)));
         });
}

}  // namespace logwake
