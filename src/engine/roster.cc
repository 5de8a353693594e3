#include "engine/roster.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "core/log.h"
#include "core/pause.h"
#include "engine/ledger.h"
#include "engine/outfitter.h"
#include "engine/survey.h"
#include "shape/names.h"
#include "shape/shard_key.h"
#include "shape/tuples/choose.h"
#include "shape/tuples/define.h"
#include "shape/tuples/renumber.h"

namespace logwake {

TableName destination(const TableName& source, const Selection& selection, const Limits& limits) {
  return spell_table(selection.destination(source), limits);
}

Error needs_copy(std::string_view cause, const Settings& settings) {
  if (settings.is_lane) {
    return {Remedy::intervene, fmt::format("{}, and a topic has no rows to resync from", cause),
            "run 'logwake drop --table' for it and drop the table in the sink, to read its topic anew; if "
            "that stops here again, have the capture send the table again, and read on from there with "
            "source.copy: false and start_at"};
  }
  return {Remedy::intervene, fmt::format("{}, and with source.copy: false nothing can be resynced", cause),
          "set copy: true, or leave the table out, or go on from now under a new pipeline and table name"};
}

Error name_clash(const TableName& first, const TableName& second, const TableName& destination) {
  return {
      Remedy::intervene,
      fmt::format("{} and {} would both be written to {}", first.text(), second.text(), destination.text()),
      "give one of them another name with as:, or leave it out of tables:"};
}

void Roster::start_over(const Position& head) {
  Step step{*context_};
  for (auto& table : context_->state.tables | std::views::values) {
    if (!table.detached()) step.set_phase(table, Detached{});
  }
  context_->state.position = head;
  context_->state.selection = context_->settings.selection;
  context_->state.watched = false;
  context_->state.polls = context_->settings.polling.has_value();
  ledger::put_pipeline(step.progress(), context_->state);
  ledger::put_position(step.progress(), head);
  step.commit();
}

// Each table has a commit of its own, since a sink can lock only so many at once. Until the last, no
// selection counts as watched, so after a crash the next attempt finds the rest in the catalog.
void Roster::reconcile(std::span<const Discovered> catalog, const Position& head) {
  auto& state = context_->state;
  const auto watched = state.watched ? std::optional{state.selection} : std::nullopt;
  if (watched != context_->settings.selection) {
    // All at once, before attaching a table forgets which collection it had.
    for (const auto& found : catalog) {
      if (!found.obstacle && context_->settings.selection.includes(found.table.name))
        require_exclusions_follow(found.table);
    }
    set_watched(false);
  }
  for (auto& table : state.tables | std::views::values) review(table);
  for (const auto& found : catalog) {
    if (!is_new(found, catalog, watched)) continue;
    if (!context_->settings.copy) await_carried(found.table);
    commit([&](Step& step) {
      Table& table = attach(found.table, head, step);
      // Without a copy, a table that was never written to simply starts here.
      const bool starts_here = !context_->settings.copy && !table.layout.used;
      step.set_phase(table, starts_here ? Attached{.start = {state.position}, .read_until = state.position}
                                        : behind(table));
    });
  }
  // These were dropped while the pipeline was not watching.
  for (auto& table : state.tables | std::views::values) {
    if (is_abandoned(table, catalog) && has_rows(table)) {
      commit([&](Step& step) { empty(table, state.position, step); });
    }
  }
  note_found_names(catalog);
  set_watched(true);
}

void Roster::note_found_names(std::span<const Discovered> catalog) {
  for (const auto& pattern : context_->settings.selection.patterns) {
    const auto matches = [&](const auto& found) { return pattern.matches(found.table.name); };
    if (pattern.is_name() && std::ranges::any_of(catalog, matches))
      context_->state.found_names.insert(pattern.text());
  }
}

void Roster::await_carried(const SourceTable& source) const {
  while (context_->subscription != nullptr && !context_->subscription->add(source)) {
    if (context_->stop.stop_requested() ||
        context_->source.catalog()->describe(source).value_or(Discovered{.blocked = true}).blocked)
      throw Error{Remedy::retry, "the log does not carry " + source.name.text() + " yet"};
    pause(context_->settings.first_back_off, context_->stop);
  }
}

void Roster::set_watched(bool watched) {
  context_->state.selection = context_->settings.selection;
  context_->state.stages = context_->settings.stages;
  context_->state.watched = watched;
  commit([&](Step& step) {
    ledger::put_pipeline(step.progress(), context_->state);
    ledger::put_position(step.progress(), context_->state.position);
  });
}

void Roster::review(Table& table) {
  if (std::holds_alternative<Missing>(table.phase)) return;
  const auto occupancy = context_->sink.inspect(table.name());
  if (occupancy == Occupancy::absent) {
    const bool wanted = !table.detached() && is_selected(table);
    if (wanted) log::warn(table.name().text() + " is gone from the sink, and will be copied afresh");
    commit([&](Step& step) {
      step.set_phase(table, Missing{});
      if (wanted) step.set_phase(table, behind(attach(table.source, table.named_at, step)));
    });
  }
  if (table.detached()) return;
  if (occupancy == Occupancy::rolled_back && is_selected(table)) {
    log::warn(table.name().text() + " was rolled back in the sink, and will be resynced");
    commit([&](Step& step) { step.set_phase(table, behind(table)); });
  }
  if (occupancy == Occupancy::trimmed && context_->settings.polling && !table.needs_copy() &&
      is_selected(table)) {
    log::info(table.name().text() + " no longer shows polling all that it has written, and will be resynced");
    commit([&](Step& step) { step.set_phase(table, behind(table)); });
  }
  if (!is_selected(table)) {
    log::info(table.name().text() + " is no longer selected, and keeps its rows");
    commit([&](Step& step) { step.set_phase(table, Detached{}); });
  } else if (context_->settings.selection.options(table.source.name) != table.layout.options) {
    log::info(table.name().text() + " has new options");
    commit([&](Step& step) {
      attach(table.source, table.named_at, step);
      if (context_->settings.copy) step.set_phase(table, Waiting{});
    });
  } else if (context_->settings.selection.partitioning(table.source.name) !=
             table.layout.schema.partition_by) {
    commit([&](Step& step) { attach(table.source, table.named_at, step); });
  }
}

bool Roster::is_new(const Discovered& found, std::span<const Discovered> catalog,
                    const std::optional<Selection>& watched) const {
  const auto& [source, obstacle, blocked, definition] = found;
  const auto& selection = context_->settings.selection;
  if (obstacle || !selection.includes(source.name) || find(source.id) != nullptr) return false;
  const Table* table = holder(source.name);
  if (table != nullptr && !table->detached()) {
    if (!std::ranges::contains(catalog, table->source, &Discovered::table)) return false;
    throw name_clash(table->source.name, source.name, table->name());
  }
  const bool log_brings_it = watched && watched->includes(source.name) &&
                             watched->destination(source.name) == selection.destination(source.name);
  return !log_brings_it;
}

bool Roster::is_abandoned(const Table& table, std::span<const Discovered> catalog) const {
  const auto is_its_source = [&](const Discovered& found) { return found.table.name == table.source.name; };
  return std::holds_alternative<Detached>(table.phase) && is_selected(table) &&
         std::ranges::none_of(catalog, is_its_source);
}

bool Roster::is_selected(const Table& table) const {
  return context_->settings.selection.includes(table.source.name) && holder(table.source.name) == &table;
}

void Roster::commit(const std::function<void(Step&)>& action) const {
  Step step{*context_};
  action(step);
  step.commit();
}

void Roster::apply(const TableEvent& event, Step& step) {
  Table* table = find(event.table.id);
  if (knows_better(table, event)) {
    // The table has moved on since, but on its way it may have replaced one that the catalog did not show.
    Table* replaced = holder(event.table.name);
    if (event.what == TableEvent::What::renamed && replaced != nullptr && !replaced->detached() &&
        replaced->source.name == event.table.name && !knows_better(replaced, event)) {
      empty(*replaced, event.position, step);
    }
    return;
  }
  switch (event.what) {
    case TableEvent::What::created:
      if (table == nullptr) created(event, step);
      break;
    case TableEvent::What::renamed: renamed(event, step); break;
    case TableEvent::What::resharded: resharded(event, step); break;
    case TableEvent::What::dropped:
      if (table != nullptr) empty(*table, event.position, step);
      break;
  }
}

// A new table is empty, so the log holds all of it and there is nothing to copy. It starts before the
// event, whose transaction may hold its first rows.
void Roster::created(const TableEvent& event, Step& step) {
  if (!context_->settings.selection.includes(event.table.name)) return;
  const Table* earlier = holder(event.table.name);
  if (knows_better(earlier, event)) return;
  // With no drop before it, the server has moved the collection, and has not logged its documents.
  if (is_replaced_by(event.table, event.position)) {
    log::info(event.table.name.text() + " was moved to another shard");
    rebind(*holder(event.table.name), event, step);
    return;
  }
  Table& table = attach(event.table, event.position, step);
  if (earlier != nullptr || table.layout.used) step.truncate(table, event.position);
  step.set_phase(table, Attached{.start = {context_->state.position}});
  log::info(fmt::format("{}: following the new table {}", table.name().text(), event.table.name.text()));
}

// Even with no copy wanted, a new table's first rows are changes, and only a copy can bring them.
void Roster::take_in(const SourceTable& source, const Position& position, Step& step) {
  if (find(source.id) != nullptr || !context_->source.catalog()->describe(source)) return;
  Table& table = attach(source, position, step);
  step.set_phase(table, table.layout.used ? behind(table) : Waiting{});
}

void Roster::renamed(const TableEvent& event, Step& step) {
  const auto& selection = context_->settings.selection;
  const TableName& name = event.table.name;
  Table* table = find(event.table.id);
  if (table != nullptr && table->source.name == name) return;
  const bool wanted = selection.includes(name) && !knows_better(holder(name), event);
  if (wanted && table != nullptr && move(*table, event.table, step)) return;
  if (table != nullptr) empty(*table, event.position, step);
  if (!wanted) return;
  Table& attached = attach(event.table, event.position, step);
  step.set_phase(attached, behind(attached));
}

void Roster::resharded(const TableEvent& event, Step& step) {
  Table* table = holder(event.table.name);
  if (table == nullptr || table->detached() || table->source.name != event.table.name) return;
  const auto* attached = std::get_if<Attached>(&table->phase);
  const bool was_planned_later =
      attached == nullptr || context_->source.includes(attached->start.position, event.position);
  const bool keeps_keys = table->source.shard_key == event.table.shard_key &&
                          (event.table.shard_key.empty() || !context_->settings.copy);
  if (table->source.id == event.table.id ? was_planned_later || keeps_keys : knows_better(table, event))
    return;
  log::info(event.table.name.text() + " has a new shard key");
  rebind(*table, event, step);
}

void Roster::rebind(Table& table, const TableEvent& event, Step& step) {
  // With no copy wanted, a stream or a changelog simply goes on, and so does a mirror whose keys stay.
  const bool keeps_rows =
      !table.layout.form.removes_rows() || table.source.shard_key == event.table.shard_key;
  const bool is_empty = !table.layout.used && table.source.id == event.table.id;
  const bool goes_on =
      !table.needs_copy() && (context_->settings.copy ? is_empty : keeps_rows || !table.layout.used);
  attach(event.table, event.position, step);
  step.set_phase(table, goes_on ? Phase{table.phase} : behind(table));
}

bool Roster::is_replaced_by(const SourceTable& source, std::string_view position) const {
  const Table* table = holder(source.name);
  return table != nullptr && !table->detached() && table->source.name == source.name &&
         table->source.id != source.id && !context_->source.includes(table->named_at, position);
}

bool Roster::move(Table& table, const SourceTable& source, Step& step) {
  const auto& selection = context_->settings.selection;
  if (!selection.includes(source.name) || selection.options(source.name) != table.layout.options)
    return false;
  const Table* target = holder(source.name);
  const auto to = destination(source.name, selection, context_->sink.limits());
  if (target != &table && (target != nullptr || !step.transaction().rename(table.name(), to))) return false;
  log::info(fmt::format("{} goes on as {}", table.name().text(), to.text()));
  table.source.name = source.name;
  table.source.id = source.id;
  table.layout.schema.table = to;
  ledger::put_table(step.progress(), table);
  return true;
}

bool Roster::has_rows(const Table& table) const {
  return table.layout.form.only_appends() ? table.layout.used
                                          : context_->sink.inspect(table.name()) == Occupancy::filled;
}

Phase Roster::behind(const Table& table) const {
  if (!context_->settings.copy)
    throw needs_copy(table.name().text() + " has rows that the log does not show", context_->settings);
  return Waiting{};
}

Definition Roster::definition_of(const SourceTable& source, const Table& table) const {
  const auto& settings = context_->settings;
  const auto form = form_of(context_->source, source, settings, context_->sink.limits());
  const auto options = settings.selection.options(source.name);
  if (auto current = current_definition(context_->source, source, options, form)) {
    for (const auto& other : context_->state.tables | std::views::values) {
      if (other.source.id == source.id)
        require_columns_stay_out(*other.layout.definition, renumbered(*current, *other.layout.definition),
                                 source.name, options);
    }
    return *current;
  }
  if (table.layout.definition && table.source.id == source.id) return *table.layout.definition;
  throw Error{Remedy::retry, source.name.text() + " changed in the source"};
}

void Roster::create(Table& table, const SourceTable& source, Step& step) {
  const auto& settings = context_->settings;
  const auto& limits = context_->sink.limits();
  const auto form = form_of(context_->source, source, settings, limits);
  const auto definition = form.tuples ? std::optional{definition_of(source, table)} : std::nullopt;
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
  // A topic that has changes already goes on, and a copy then starts with a truncate.
  const bool goes_on = form.messages && form.changelog && settings.copy;
  const auto adopted = goes_on || settings.adopts(source.name, table.name())
                           ? step.transaction().adopt(table.name(), known)
                           : std::nullopt;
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

void Roster::empty(Table& table, const Position& position, Step& step) {
  log::info(fmt::format("{}: emptied, as {} is gone", table.name().text(), table.source.name.text()));
  step.truncate(table, position);
  step.set_phase(table, Detached{});
}

Table& Roster::attach(const SourceTable& source, const Position& named_at, Step& step) {
  const auto& selection = context_->settings.selection;
  const auto& limits = context_->sink.limits();
  auto& state = context_->state;
  require_exclusions_follow(source);
  Table* table = holder(source.name);
  if (table == nullptr) {
    const int number = static_cast<int>(state.tables.size()) + 1;
    table = &state.tables[number];
    table->number = number;
    table->layout.schema.table = destination(source.name, selection, limits);
    ledger::put_pipeline(step.progress(), state);
  }
  if (!table->detached() && table->source.name != source.name) {
    throw name_clash(table->source.name, source.name, table->name());
  }
  const bool is_another = std::holds_alternative<Missing>(table->phase) || table->source.id != source.id;
  if (std::holds_alternative<Missing>(table->phase)) create(*table, source, step);
  if (!table->layout.form.tuples && table->layout.form.keyless != source.keyless) {
    throw Error{Remedy::intervene,
                fmt::format("{} has changed between a collection and a view", source.name.text()),
                fmt::format("drop {} in the sink, or write elsewhere with as:", table->name().text())};
  }
  Layout layout = table->layout;
  const bool has_new_options = layout.options != selection.options(source.name);
  layout.configure(selection.options(source.name));
  if (const auto problem = hidden_shard_key(source, layout.options, layout.form)) throw Error{*problem};
  layout.set_shard_key(source.shard_key, limits);
  layout.schema.partition_by = selection.partitioning(source.name);
  if (layout.form.tuples && table->source.id != source.id)
    layout = rebound(std::move(layout), definition_of(source, *table));
  // Otherwise the plan of its copy does this.
  if (layout.form.tuples && has_new_options && !context_->settings.copy) {
    auto chosen = under_options(*layout.definition, source.name, layout.options, layout.form);
    if (!chosen) throw Error{chosen.error()};
    layout = defined(std::move(layout), std::move(*chosen), limits);
  }
  step.set_layout(*table, std::move(layout));
  table->source = source;
  table->named_at = named_at;
  if (is_another) step.transaction().prepare(table->name(), blueprint_of(*context_, *table));
  return *table;
}

// Options go by name, so a rename could otherwise carry a secret into the sink.
void Roster::require_exclusions_follow(const SourceTable& source) const {
  const auto& selection = context_->settings.selection;
  const auto names_it = [&](const TableRule& rule) {
    return rule.pattern.is_name() && rule.pattern.matches(source.name);
  };
  if (std::ranges::any_of(selection.rules, names_it)) return;
  for (const auto& table : context_->state.tables | std::views::values) {
    const bool was_its_part = table.layout.definition && table.layout.definition->parts.contains(source.id);
    if ((table.source.id != source.id && !was_its_part) ||
        selection.options(source.name).hides_all_of(selection.options(table.source.name)))
      continue;
    throw Error{
        Remedy::intervene,
        fmt::format("{} {} {}, which would bring in fields that were left out", table.source.name.text(),
                    was_its_part ? "has parted with" : "was renamed to", source.name.text()),
        fmt::format("add '- name: {0}' to tables: with the options that it should have, or leave it "
                    "out with \"!{0}\"",
                    source.name.name)};
  }
}

Table* Roster::find(const std::string& id) const {
  for (auto& table : context_->state.tables | std::views::values) {
    if (table.source.id == id && !table.detached()) return &table;
  }
  return nullptr;
}

Table* Roster::holder(const TableName& source) const {
  const auto name = destination(source, context_->settings.selection, context_->sink.limits());
  for (auto& table : context_->state.tables | std::views::values) {
    if (table.name() == name) return &table;
  }
  return nullptr;
}

bool Roster::knows_better(const Table* table, const TableEvent& event) const {
  return table != nullptr && !table->detached() && context_->source.includes(table->named_at, event.position);
}

}  // namespace logwake
