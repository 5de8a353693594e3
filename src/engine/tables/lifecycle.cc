#include "engine/tables/lifecycle.h"

#include <ranges>

#include <fmt/format.h>

#include "base/log.h"
#include "engine/pause/table_fault.h"
#include "engine/state_store.h"
#include "engine/tables/bind_table.h"
#include "engine/tables/discovery.h"
#include "engine/tables/phases.h"
#include "engine/tables/rename_guard.h"

namespace logwake {

// The table starts before the event, whose transaction may hold its first rows.
void TableLifecycle::apply(const TableCreated& event, Commit& commit) const {
  const auto& [source, position] = event;
  if (context_->scope().find(source.id) != nullptr || !wants(source)) return;
  const Table* earlier = holder(source.name);
  if (was_named_after(earlier, position)) return;
  Table& table = attach(source, position, commit);
  if (earlier != nullptr || table.mapping.used) commit.truncate(table, position);
  phases::go_live(table, {context_->scope().position()}, commit);
  log::info(table.name(), "following the new table " + source.name.text());
}

void TableLifecycle::apply(const TableFound& event, Commit& commit) const {
  if (!wants(event.table)) return;
  Table& table = attach(event.table, event.position, commit);
  table.mapping.used ? phases::await_copy(table, commit) : phases::await_first_rows(table, commit);
}

void TableLifecycle::apply(const TableRenamed& event, Commit& commit) const {
  const auto& [source, position] = event;
  Table* table = context_->scope().find(source.id);
  Table* replaced = holder(source.name);
  if (was_named_after(table, position) || (table == nullptr && !context_->scope().admits(source))) {
    // The table has moved on since, or is paused. But it may have replaced one that the catalog did not show.
    if (replaced != nullptr && !replaced->detached() && replaced->source.name == source.name &&
        replaced->source.id != source.id && !was_named_after(replaced, position))
      empty(*replaced, position, commit);
    return;
  }
  if (table != nullptr && table->source.name == source.name) return;
  const bool wanted =
      context_->settings.selection.includes(source.name) && !was_named_after(replaced, position);
  if (wanted) require_exclusions_follow(context_->state, context_->settings.selection, source);
  if (wanted && table != nullptr && move(*table, source, commit)) return;
  if (table != nullptr) empty(*table, position, commit);
  if (wanted && wants(source)) phases::await_copy(attach(source, position, commit), commit);
}

void TableLifecycle::apply(const TableMoved& event, Commit& commit) const {
  Table* followed = event.is_followed ? context_->scope().find(event.former_id) : nullptr;
  if (followed != nullptr && !move(*followed, event.table, commit)) empty(*followed, event.position, commit);
  // The id follows a table that is not mirrored, so that its columns are known if it comes back.
  for (auto& table : context_->scope().tables()) {
    if (!table.detached() || table.source.id != event.former_id) continue;
    table.source.id = event.table.id;
    commit.store(table);
  }
}

void TableLifecycle::apply(const TableRekeyed& event, Commit& commit) const {
  Table& table = *holder(event.table.name);
  // With no copy wanted, a table that only appends simply goes on, and so does a mirror whose keys stay.
  const bool keeps_rows = !table.mapping.removes_rows() || table.source.key_paths == event.table.key_paths;
  const bool is_empty = !table.mapping.used && table.source.id == event.table.id;
  const bool goes_on =
      !table.needs_copy() && (context_->settings.copy ? is_empty : keeps_rows || !table.mapping.used);
  attach(event.table, event.position, commit);
  if (!goes_on) phases::await_copy(table, commit);
}

void TableLifecycle::apply(const TableDropped& event, Commit& commit) const {
  Table* table = context_->scope().find(event.table.id);
  if (table != nullptr && !was_named_after(table, event.position)) empty(*table, event.position, commit);
}

void TableLifecycle::apply(const TableBlocked& event, Commit& commit) const {
  if (Table* table = context_->scope().find(event.table_id)) phases::detach(*table, commit);
}

void TableLifecycle::apply(const BlockedTableDropped& event, Commit& commit) const {
  if (Table* table = holder(event.table)) work_on(*table, [&] { commit.truncate(*table, event.position); });
}

Table& TableLifecycle::attach(const SourceTable& source, const Position& named_at, Commit& commit) const {
  auto& state = context_->state;
  require_exclusions_follow(state, context_->settings.selection, source);
  const bool is_new = context_->scope().holder(source.name) == nullptr;
  Table& table = reserve(source);
  if (is_new) state_store::put_pipeline(commit.entry_changes(), state);
  if (!table.detached() && table.source.name != source.name)
    throw name_clash(table.source.name, source.name, table.name());
  work_on(source, table.number, [&] { bind_table(*context_, table, source, described_, commit); });
  table.named_at = named_at;
  commit.store(table);
  return table;
}

Table& TableLifecycle::reserve(const SourceTable& source) const {
  if (Table* table = context_->scope().holder(source.name)) return *table;
  const auto name = destination(source.name, context_->settings.selection, context_->encoding());
  const int number = static_cast<int>(context_->state.tables.size()) + 1;
  return context_->state.tables[number] = {
             .number = number,
             .source = source,
             .mapping = context_->encoding().start(name, {}, {}, context_->settings.changelog)};
}

bool TableLifecycle::move(Table& table, const SourceTable& source, Commit& commit) const {
  const auto& selection = context_->settings.selection;
  if (!selection.includes(source.name) || selection.options(source.name) != table.mapping.options)
    return false;
  const Table* target = context_->scope().holder(source.name);
  const auto to = destination(source.name, selection, context_->encoding());
  auto* renamer = commit.transaction().extension<TableRenamer>();
  const auto rename = [&] { return renamer->rename(table.name(), to); };
  if (target != &table && (target != nullptr || renamer == nullptr || !work_on(table, rename))) return false;
  log::info(table.name(), "it goes on as " + to.text());
  table.source.name = source.name;
  table.source.id = source.id;
  table.mapping.schema.table = to;
  commit.store(table);
  return true;
}

void TableLifecycle::empty(Table& table, const Position& position, Commit& commit) {
  work_on(table, [&] { commit.truncate(table, position); });
  log::info(table.name(), fmt::format("emptied, as {} is gone", table.source.name.text()));
  phases::detach(table, commit);
}

Table* TableLifecycle::holder(const TableName& source) const {
  Table* table = context_->scope().holder(source);
  if (table == nullptr || !context_->scope().has(*table)) return nullptr;
  return table;
}

bool TableLifecycle::wants(const SourceTable& source) const {
  return context_->settings.selection.includes(source.name) && context_->scope().admits(source);
}

bool TableLifecycle::was_named_after(const Table* table, const Position& position) const {
  return table != nullptr && !table->detached() && context_->source.includes(table->named_at, position);
}

bool has_rows(const SinkTableStates& sink, const Table& table) {
  return table.mapping.only_appends() ? table.mapping.used : sink.of(table.name()) == SinkTableState::filled;
}

}  // namespace logwake
