#include "engine/verify/row_history.h"

#include <algorithm>

#include "base/log.h"

namespace logwake {

RowHistory::RowHistory(const TableSides& sides, State state)
    : LogConsumerBase{
          sides.source, sides.settings, {state_, sides.settings.selection, sides.sink.encoding()}},
      state_{std::move(state)},
      source_{sides.source},
      table_id_{sides.table.id},
      log_{source_.follow(state_.position, sides.settings.selection, ChangeDetail::rows)} {}

bool RowHistory::read(const Position& position, std::span<const Column> columns, const std::stop_token& stop,
                      std::function<void(const Change&)> take) {
  until_ = position;
  columns_ = columns;
  take_ = std::move(take);
  try {
    while (!source_.includes(state_.position, until_) && !has_changed_ && !stop.stop_requested()) {
      const LogProgress progress = log_->read(*this);
      if (progress.fault) std::rethrow_exception(progress.fault);
      log_->release(state_.position = progress.position);
    }
  } catch (const Error& error) {
    log::warn(std::string{"rows that keep changing cannot be compared: "} + error.what());
    return false;
  }
  return !has_changed_;
}

// The reader need not resolve the rows of other tables.
std::optional<KnownTable> RowHistory::find(const std::string& id) const {
  return id == table_id_ && !has_changed_ ? LogConsumerBase::find(id) : std::nullopt;
}

void RowHistory::handle(Event event) {
  const auto concerns_table = [&](const auto& each) {
    if constexpr (requires { each.table_id; })
      return each.table_id == table_id_;
    else if constexpr (requires { each.former_id; })
      return each.former_id == table_id_;
    else if constexpr (requires { each.table.id; })
      return each.table.id == table_id_;
    else
      return false;
  };
  if (has_changed_ || !std::visit(concerns_table, event)) return;
  if (auto* rows = std::get_if<RowsChanged>(&event)) {
    hand_over(*rows);
  } else {
    const auto* altered = std::get_if<SchemaChanged>(&event);
    has_changed_ = altered == nullptr || !follow(*altered);
  }
}

void RowHistory::hand_over(RowsChanged& event) const {
  const bool is_in_columns =
      std::ranges::equal(declared_columns(state_.find(table_id_)->mapping.source_schema), columns_,
                         [](const Column& a, const Column& b) { return a.id == b.id && a.has_type_of(b); });
  for (auto& change : event.changes) {
    change.partial = change.partial || (change.after && !is_in_columns);
    if (source_.includes(until_, change.position)) take_(change);
  }
}

// False if the change may have touched the table's rows or its key.
bool RowHistory::follow(const SchemaChanged& event) {
  const auto table = find(table_id_);
  if (!table || !event.schema || event.old_rows != SchemaChanged::OldRows::unchanged) return false;
  auto schema = with_options(*table, *event.schema);
  if (!schema || schema->key != table->schema->key) return false;
  state_.find(table_id_)->mapping.source_schema = std::make_shared<const SourceSchema>(std::move(*schema));
  return true;
}

}  // namespace logwake
