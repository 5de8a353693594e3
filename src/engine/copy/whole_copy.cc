#include "engine/copy/whole_copy.h"

#include <fmt/format.h>

#include "base/log.h"
#include "engine/copy/plan_sync.h"
#include "engine/copy/throttled_scan.h"
#include "engine/tables/phases.h"

namespace logwake {

void WholeCopy::empty(Table& table, TableMapping mapping) {
  if (!mapping.only_appends())
    commit_.transaction().as<RowRemover>().remove_all(table.name(), RowRemover::Readers::keep_old_rows);
  commit_.set_mapping(table, std::move(mapping));
  if (table.mapping.only_appends()) commit_.truncate(table, plan_.start.position);
}

void WholeCopy::fill(Table& table, const std::stop_token& stop, const std::function<void()>& on_piece) {
  const Context& context = commit_.context();
  const auto compiled = context.compiled(table);
  const Position floor = plan_.start.position;
  for (const auto& chunk : plan_.chunks) {
    scan(context.source, context.settings, compiled->filter.scan_request(table.source), chunk, floor,
         [&](const Piece& piece) {
           plan_.start = piece.cut.value_or(plan_.start);
           on_piece();
           const auto matching = compiled->filter.matching(piece.rows.as_copied(plan_.start.position));
           commit_.write(table, matching, ExpectedKeys::copy);
           rows_ += matching.size();
           return !stop.stop_requested();
         });
  }
  if (!stop.stop_requested() && !is_current(context, context.source, table, table.mapping))
    throw altered_during_copy(table);
}

void WholeCopy::finish(Table& table) {
  phases::go_live(table, plan_.start, commit_);
  commit_.submit();
  log::info(table.name(), fmt::format("copied {} rows", rows_));
}

}  // namespace logwake
