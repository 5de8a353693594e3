#include "engine/pause/table_fault.h"

#include <fmt/format.h>

#include "engine/tables/discovery.h"
#include "model/fixes.h"

namespace logwake {
namespace {

// A key that the user leaves out of the sink is neither shown nor stored.
RowAtFault identified(const Context& context, const Table& table, RowAtFault row) {
  if (table.detached() || table.mapping.keyless || !table.mapping.carries_key()) return {};
  const auto compiled = context.compiled(table);
  if (row.source_key.empty() && !row.sink_row.empty()) {
    RowsBuilder rows;
    rows.add_row(row.sink_row);
    try {
      compiled->encoder->digest_stored(rows.finish(), DigestDepth::rows, [&](const RowDigest& digest) {
        row.source_key = compiled->encoder->source_key(digest.key).value_or("");
      });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the fault is then told without its key.
    }
  }
  if (!row.source_key.empty()) row.key = compiled->encoder->describe_key({}, row.source_key);
  row.sink_row.clear();
  return row;
}

std::string fix_for_row(const Context& context, const TableFault& fault) {
  if (!context.settings.copy) return fault.fix();
  if (!context.settings.changelog || context.settings.snapshot)
    return "correct that row in the source, or " + fault.fix();
  return fmt::format("{}; or, to skip the changes that wait, correct that row in the source and {}",
                     fault.fix(), run_resync(fault.source.name));
}

TableFault described(const Context& context, TableFault fault, const Table* table) {
  const TableName name = table != nullptr
                             ? table->name()
                             : destination(fault.source.name, context.settings.selection, context.encoding());
  const RowAtFault row = table != nullptr ? identified(context, *table, fault.row()) : RowAtFault{};
  std::string cause = fault.what();
  // A sink knows a changelog's row only by its sequence number.
  const bool lacks_key = fault.row().key.empty() || (context.settings.changelog && !cause.contains(row.key));
  if (!row.key.empty() && lacks_key) cause += fmt::format(" (the row has the key {})", row.key);
  if (!cause.contains(name.text()) && !cause.contains(fault.source.name.text()))
    cause = name.text() + ": " + cause;
  static_cast<Error&>(fault) =
      fault.reworded(cause, row.key.empty() ? fault.fix() : fix_for_row(context, fault)).about(name).at(row);
  fault.number = table != nullptr ? table->number : 0;
  return fault;
}

}  // namespace

bool can_be_confined(const Error& error) {
  const Remedy remedy = error.remedy();
  return (remedy == Remedy::postpone || remedy == Remedy::intervene || remedy == Remedy::reconfigure) &&
         !error.concerns_all_tables();
}

std::optional<TableFault> locate_fault(const Context& context, const std::exception_ptr& thrown) {
  const State& state = context.state;
  try {
    std::rethrow_exception(thrown);
  } catch (const TableFault& fault) {
    const Table* table =
        fault.number != 0 ? &state.tables.at(fault.number) : context.scope().find(fault.source.id);
    if (table == nullptr) table = state.find(fault.source.id);
    return described(context, fault, table != nullptr ? table : context.scope().holder(fault.source.name));
  } catch (const Error& error) {
    const Table* table =
        error.table() && can_be_confined(error) ? state.table_named(*error.table()) : nullptr;
    if (table == nullptr) return std::nullopt;
    return described(context, {error, table->source}, table);
  }
}

}  // namespace logwake
