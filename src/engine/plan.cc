#include "engine/plan.h"

#include <fmt/format.h>

#include "core/log.h"
#include "engine/ledger.h"
#include "engine/step.h"

namespace logwake {
namespace {

void replace_whole(const Context& context, Table& table, const CopyPlan& plan, const Position& start) {
  Step step{context};
  table.layout.form.only_appends() ? step.truncate(table, start)
                                   : step.transaction().remove_all(table.name());
  std::size_t rows = 0;
  for (const auto& chunk : plan.chunks) {
    context.source.scan(table.source, chunk, start, [&](const Piece& piece) {
      step.write(table, as_copied(piece.rows, start), Expect::new_keys);
      rows += piece.rows.size();
      return !context.stop.stop_requested();
    });
  }
  if (context.stop.stop_requested()) return;
  step.set_phase(table, Attached{.start = start});
  step.commit();
  log::info(fmt::format("{}: copied {} rows", table.name().text(), rows));
}

// An adopted table has rows, and yet its layout does not know what type their ids have.
void learn_id_type(const Context& context, Table& table, const CopyPlan& plan, const Position& start,
                   Step& step) {
  for (const auto& chunk : plan.chunks) {
    if (!table.layout.first_id_type.empty()) return;
    context.source.scan(table.source, chunk, start, [&](const Piece& piece) {
      step.write(table, as_copied(piece.rows, start), Expect::any_keys);
      return table.layout.first_id_type.empty();
    });
  }
}

}  // namespace

void plan(const Context& context, Table& table) {
  const auto plan = context.source.split(table.source, context.settings.workers);
  Attached attached{.start = context.source.head(), .estimated_rows = plan.estimated_rows};
  if (table.source.keyless) {
    replace_whole(context, table, plan, attached.start);
    return;
  }
  const bool appends = table.layout.form.only_appends();
  const bool has_rows = appends ? table.layout.used : context.sink.inspect(table.name()) == Occupancy::filled;
  log::info(fmt::format("{}: {} about {} rows", table.name().text(), has_rows ? "resyncing" : "copying",
                        plan.estimated_rows));

  Step step{context};
  attached.resyncing = has_rows && !appends;
  if (attached.resyncing) {
    learn_id_type(context, table, plan, attached.start, step);
  } else {
    if (appends) step.truncate(table, attached.start);
    for (int chunk = 0; const auto& range : plan.chunks) {
      attached.chunks[chunk] = range;
      attached.copied_rows[chunk] = 0;
      ledger::put_chunk(step.progress(), context.state, table, chunk++, range, 0);
    }
  }
  step.set_phase(table, std::move(attached));
  step.commit();
}

}  // namespace logwake
