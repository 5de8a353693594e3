#include "engine/apply/event_applier.h"

#include "engine/apply/write_changes.h"
#include "engine/copy/background_copy.h"
#include "engine/pause/table_fault.h"
#include "engine/state_store.h"
#include "engine/tables/phases.h"
#include "engine/tables/rename_guard.h"
#include "engine/tables/schema_change.h"
#include "model/fixes.h"

namespace logwake {

void EventApplier::apply(auto& event) {
  const auto action = [&] { lifecycle_.apply(event, open_commit()); };
  if constexpr (requires { event.former_id; }) give_up_background_copy(event.former_id);
  if constexpr (requires { event.table.id; }) {
    give_up_background_copy(event.table.id);
    work_on(event.table, 0, action);
  } else {
    action();
  }
}

// Its transaction would be in the way of the event's.
void EventApplier::give_up_background_copy(const std::string& table_id) {
  if (Table* table = context_->scope().find(table_id)) phases::give_up_copy(*table);
}

void EventApplier::handle(Event event) {
  std::visit([this](auto& each) { apply(each); }, event);
}

void EventApplier::apply(RowsChanged& event) {
  if (event.changes.empty()) return;
  Table& table = *context_->scope().find(event.table_id);
  changes_[table.source.name] += std::ssize(event.changes);
  // Changes that are spooled need a commit too, as the stored position has to pass them before their copy.
  Commit& commit = open_commit();
  work_on(table, [&] {
    table.background_copy ? table.background_copy->spool(event.changes)
                          : write_changes(table, std::move(event.changes), event.range, commit);
  });
}

void EventApplier::apply(SchemaChanged& event) {
  Table& table = *context_->scope().find(event.table_id);
  // After the cut, the event refers to columns that only the copy's commit has.
  if (table.background_copy && table.background_copy->cut()) throw altered_during_copy(table);
  phases::give_up_copy(table);
  work_on(table, [&] { follow_schema(table, event, open_commit()); });
}

void EventApplier::apply(NeedsResync& event) {
  Table* table = context_->scope().find(event.table_id);
  if (table == nullptr) return;
  if (!event.lost_part.empty()) {
    auto schema = std::make_shared<SourceSchema>(*table->mapping.source_schema);
    schema->parts.insert(event.lost_part);
    table->mapping.source_schema = std::move(schema);
  }
  work_on(*table, [&] { phases::await_resync(*table, event.reason, open_commit()); });
}

void EventApplier::apply(RowsUnreadable& event) {
  const Table& table = *context_->scope().find(event.table_id);
  const auto skip = "; to go on without the changes that wait, " + run_resync(table.source.name);
  const bool can_skip =
      context_->settings.changelog && context_->settings.copy && !event.cause.is_transient();
  throw TableFault{event.cause.reworded(event.cause.what(), event.cause.fix() + (can_skip ? skip : "")),
                   table.source, table.number};
}

// The pipeline's own reader follows the names of paused tables too.
void EventApplier::apply(NameVacated& event) {
  if (context_->replayed == nullptr &&
      update_former_names(context_->state, context_->settings.selection, event))
    state_store::put_pipeline(open_commit().entry_changes(), context_->state);
}

void EventApplier::unsubscribe(const std::set<std::string>& table_ids) {
  if (context_->subscription == nullptr || context_->replayed != nullptr) return;
  std::set<std::string> kept;
  for (const auto& table : context_->state.followed()) {
    if (!table_ids.contains(table.source.id)) kept.insert(table.source.id);
  }
  context_->subscription->keep_only(kept);
}

std::optional<Position> EventApplier::read_limit() const {
  return context_->replayed != nullptr ? std::optional{context_->state.position} : std::nullopt;
}

void EventApplier::submit() {
  open_commit().submit();
  commit_.reset();
  for (const auto& [table, count] : std::exchange(changes_, {})) context_->metrics.add_changes(table, count);
}

}  // namespace logwake
