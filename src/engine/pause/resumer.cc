#include "engine/pause/resumer.h"

#include "base/log.h"
#include "engine/apply/row_fetcher.h"
#include "engine/pause/own_position.h"
#include "engine/pause/pauser.h"
#include "engine/tables/align_tables.h"
#include "engine/tables/discovery.h"
#include "engine/tables/phases.h"
#include "engine/tables/rename_guard.h"

namespace logwake {
namespace {

bool is_requested(const Table& table) { return table.pause && table.pause->stage == Pause::Stage::requested; }

std::optional<Position> own_position(const Table& table) { return table.pause.and_then(&Pause::position); }

// With no row to write, the sink still finds what is wrong with the table as a whole.
void write_row_at_fault(const Context& context, Table& table, const std::string& key) {
  if (!std::holds_alternative<Waiting>(table.phase) || table.mapping.changelog) return;
  // With other columns, the resync may succeed where this write would fail.
  const auto now = describe_now(context.source, table.source, table.mapping, context.encoding());
  if (!now ||
      !std::ranges::equal(declared_columns(now->schema), declared_columns(table.mapping.source_schema)))
    return;

  Commit commit{context};
  commit.transaction().write(table.mapping.schema, {}, ExpectedKeys::any_keys);
  if (!key.empty()) {
    const auto compiled = context.compiled(table);
    fetch_naming_row(context.source, table.read_request(), std::array{std::string_view{key}},
                     context.state.position, [&](const Batch& found) {
                       commit.write(table, compiled->filter.matching(found.as_copied(context.state.position)),
                                    ExpectedKeys::any_keys);
                     });
  }
  commit.submit();
}

void require_one_source(const Context& context, const Table& table, std::span<const Discovered> catalog) {
  const TableName* first = nullptr;
  for (const auto& found : catalog) {
    if (!is_followable(found, context.settings.selection) ||
        context.scope().holder(found.table.name) != &table)
      continue;
    if (first != nullptr) throw name_clash(*first, found.table.name, table.name());
    first = &found.table.name;
  }
}

// Whether the table's source is in the catalog under the name that it had.
bool has_same_source(const Table& table, std::span<const Discovered> catalog) {
  return std::ranges::any_of(catalog, [&](const Discovered& found) {
    return !found.obstacle && found.table.id == table.source.id && found.table.name == table.source.name;
  });
}

}  // namespace

bool Resumer::deserves_try(const Table& table) const {
  if (!table.pause || !table.is_set_aside()) return false;
  const TableBackOff& back_off = context_->pauser->back_off(table);
  const Settings& settings = context_->settings;
  const bool runs_on = !settings.once && (!settings.snapshot || settings.polling);
  if (runs_on || is_requested(table) || back_off.failures() == 0) return true;
  if (table.pause->cause.remedy() == Remedy::postpone) return back_off.awaits_lock(table.pause->cause);
  // A resync may succeed, as the source may have corrected a row since the log's change to it.
  return back_off.failures() == 1 && !settings.snapshot && !own_position(table) && settings.copy;
}

bool Resumer::has_work() const {
  return current_ || std::ranges::any_of(context_->state.tables | std::views::values,
                                         [&](const Table& table) { return deserves_try(table); });
}

bool Resumer::work() {
  finish_retries();
  if (context_->stop.stop_requested()) return false;
  Table* table = current_ ? current_->table : nullptr;
  for (auto& each : context_->state.tables | std::views::values) {
    if (table != nullptr || !deserves_try(each)) continue;
    const bool hurries =
        context_->settings.once && each.pause && each.pause->cause.remedy() != Remedy::postpone;
    if (hurries || is_requested(each) || context_->pauser->back_off(each).is_due()) table = &each;
  }
  if (table == nullptr) return false;

  // The try is taken out, so that a fault ends its transaction before the table is paused again.
  confine(*context_, *table, [&] {
    auto taken = std::exchange(current_, std::nullopt);
    if (!taken) {
      begin(*table);
    } else if (!advance(*taken)) {
      current_ = std::move(taken);
    }
  });
  return true;
}

void Resumer::begin(Table& table) {
  const Context& context = *context_;
  context.pauser->back_off(table).note_try();
  // A failed write must take no other table's buffered commits with it.
  flush(context.sink);
  const auto catalog = discover(context.source, context.settings, context.encoding(), &context.state);
  align_table(context, table, catalog);
  if (own_position(table) && std::holds_alternative<Waiting>(table.phase) && context.settings.copy)
    commit_alone(context, [&](Commit& commit) { skip_waiting_changes(table, commit); });

  Try next{.table = &table};
  for (const auto& found : catalog) next.existing_ids.insert(found.table.id);
  if (const auto from = own_position(table))
    next.replayer = std::make_unique<Replayer>(context, table, *from);
  next.head = context.source.head();
  current_ = std::move(next);
}

// True once the try is over.
bool Resumer::advance(Try& current) const {
  if (!context_->source.includes(context_->state.position, current.head)) return false;
  // A resync may have been requested since the try began.
  if (!own_position(*current.table)) current.replayer.reset();
  if (current.replayer && !current.replayer->work()) return false;
  current.replayer.reset();
  rejoin(current);
  return true;
}

void Resumer::rejoin(const Try& current) const {
  const Context& context = *context_;
  Table& table = *current.table;
  const bool was_replayed = own_position(table).has_value();
  const Position head = context.source.head();
  const auto catalog = discover(context.source, context.settings, context.encoding(), &context.state);
  require_one_source(context, table, catalog);
  if (has_same_source(table, catalog))
    require_exclusions_follow(context.state, context.settings.selection, table.source);
  // The row may clash with another, which only the resync would change. So not every try stops at it.
  constexpr int tries_a_resync = 4;
  const bool is_full_try =
      is_requested(table) || (context.pauser->back_off(table).failures() + 1) % tries_a_resync == 0;
  if (table.pause && !is_full_try && has_same_source(table, catalog))
    write_row_at_fault(context, table, table.pause->cause.row().source_key);

  Commit commit{context};
  phases::retry(table, commit);
  if (!was_replayed && !table.detached() && !has_same_source(table, catalog)) phases::detach(table, commit);
  if (!was_replayed) table.named_at = head;

  std::vector<SourceTable> passed_by;
  bool has_source = false;
  for (const auto& found : catalog) {
    const Table* holder = context.scope().holder(found.table.name);
    has_source = has_source || holder == &table;
    if (!is_followable(found, context.settings.selection) || context.state.find(found.table.id) != nullptr ||
        !context.scope().admits(found.table) || (holder != nullptr && !holder->detached()))
      continue;
    if (current.existing_ids.contains(found.table.id) || (holder == &table && !was_replayed))
      passed_by.push_back(found.table);
  }
  for (const auto& source : passed_by)
    require_exclusions_follow(context.state, context.settings.selection, source);
  if (!has_source && std::holds_alternative<Detached>(table.phase))
    TableLifecycle::empty(table, context.state.position, commit);
  for (const auto& source : passed_by)
    work_on(source, 0, [&] { attach_found(TableLifecycle{context}, source, head, commit); });
  commit.store(table);
  commit.submit();
  if (flush(context.sink)) keep_log_for_paused(context);
  finish_retries();
}

void Resumer::finish_retries() const {
  for (auto& table : context_->state.active()) {
    if (!table.pause || table.needs_copy() || context_->stop.stop_requested()) continue;
    const auto* attached = std::get_if<Attached>(&table.phase);
    if (context_->settings.polling && attached != nullptr && attached->polled.passed_at == 0) continue;
    commit_alone(*context_, [&](Commit& commit) { phases::resume(table, commit); });
    context_->pauser->back_off(table).note_success();
    log::info(table.name(), "it is no longer paused");
  }
}

}  // namespace logwake
