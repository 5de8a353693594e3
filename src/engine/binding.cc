#include "engine/binding.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "core/log.h"
#include "engine/outfitter.h"
#include "engine/survey.h"
#include "shape/shard_key.h"
#include "shape/tuples/choose.h"
#include "shape/tuples/define.h"
#include "shape/tuples/renumber.h"

namespace logwake {
namespace {

Definition definition_of(const Context& context, const SourceTable& source, const Table& table) {
  const auto& settings = context.settings;
  const auto form = form_of(context.source, source, settings, context.sink.limits());
  const auto options = settings.selection.options(source.name);
  if (auto current = current_definition(context.source, source, options, form)) {
    for (const auto& other : context.state.tables | std::views::values) {
      if (other.source.id == source.id)
        require_columns_stay_out(*other.layout.definition, renumbered(*current, *other.layout.definition),
                                 source.name, options);
    }
    return *current;
  }
  if (table.layout.definition && table.source.id == source.id) return *table.layout.definition;
  throw Error{Remedy::retry, source.name.text() + " changed in the source"};
}

// A changelog of messages needs no --adopt: it goes on after those that are there, and its copy then
// starts with a truncate.
bool may_adopt(const Table& table, const Settings& settings) {
  const Form form = table.layout.form;
  return settings.adopts(table.source.name, table.name()) ||
         (form.messages && form.changelog && settings.copy);
}

void create_or_adopt(const Context& context, Table& table, const SourceTable& source, Step& step) {
  const auto& settings = context.settings;
  const auto& limits = context.sink.limits();
  const auto form = form_of(context.source, source, settings, limits);
  const auto definition = form.tuples ? std::optional{definition_of(context, source, table)} : std::nullopt;
  const auto start = [&](std::span<const Column> existing) {
    Layout layout =
        Layout::start(form, table.name(), settings.selection.options(source.name), limits, existing);
    layout.schema.partition_by = settings.selection.partitioning(source.name);
    layout.set_shard_key(source.shard_key, limits);
    return definition ? defined(std::move(layout), *definition, limits) : layout;
  };
  table.source = source;
  table.layout = start({});
  const auto known = form.tuples ? table.layout.schema.columns : std::vector<Column>{};
  const auto adopted =
      may_adopt(table, settings) ? step.transaction().adopt(table.name(), known) : std::nullopt;
  if (!adopted) {
    step.transaction().create(table.layout.schema);
    return;
  }
  const auto is_there = [&](const Column& column) {
    return std::ranges::contains(*adopted, column.name, &Column::name);
  };
  if (!form.lines &&
      (form.changelog || (!form.documents && !std::ranges::all_of(table.layout.schema.key(), is_there)))) {
    throw Error{Remedy::intervene,
                fmt::format("{} cannot be adopted: only a mirror that has the columns of its key can",
                            table.name().text()),
                "drop or rename it"};
  }
  table.layout = start(*adopted);
  Schema found{.table = table.name(), .columns = *adopted};
  for (int id = 0; auto& column : found.columns) column.id = ++id;
  step.transaction().alter(found, table.layout.schema);
  table.layout.used = true;
  log::info(table.name().text() + ": adopted");
}

}  // namespace

void bind_table(const Context& context, Table& table, const SourceTable& source, Step& step) {
  const auto& selection = context.settings.selection;
  const auto& limits = context.sink.limits();
  const bool is_another = std::holds_alternative<Missing>(table.phase) || table.source.id != source.id;
  if (std::holds_alternative<Missing>(table.phase)) create_or_adopt(context, table, source, step);
  if (!table.layout.form.tuples && table.layout.form.keyless != source.keyless) {
    throw Error{Remedy::intervene,
                fmt::format("{} has changed between a collection and a view", source.name.text()),
                fmt::format("drop {} in the sink, or write elsewhere with as:", table.name().text())};
  }
  Layout layout = table.layout;
  const bool has_new_options = layout.options != selection.options(source.name);
  layout.configure(selection.options(source.name));
  if (const auto problem = hidden_shard_key(source, layout.options, layout.form)) throw Error{*problem};
  layout.set_shard_key(source.shard_key, limits);
  layout.schema.partition_by = selection.partitioning(source.name);
  if (layout.form.tuples && table.source.id != source.id)
    layout = rebound(std::move(layout), definition_of(context, source, table));
  // Otherwise the plan of its copy does this.
  if (layout.form.tuples && has_new_options && !context.settings.copy) {
    auto chosen = under_options(*layout.definition, source.name, layout.options, layout.form);
    if (!chosen) throw Error{chosen.error()};
    layout = defined(std::move(layout), std::move(*chosen), limits);
  }
  step.set_layout(table, std::move(layout));
  table.source = source;
  if (is_another) step.transaction().prepare(table.name(), blueprint_of(context, table));
}

}  // namespace logwake
