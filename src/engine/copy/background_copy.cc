#include "engine/copy/background_copy.h"

#include <deque>

#include <fmt/format.h>

#include "base/future.h"
#include "base/liveness.h"
#include "base/log.h"
#include "engine/apply/write_changes.h"
#include "engine/copy/unfinished_copies.h"
#include "engine/pause/pauser.h"
#include "engine/verify/compare.h"

namespace logwake {
namespace {

constexpr std::size_t spool_block_bytes = 1 << 20;

}  // namespace

// A small table is copied sooner than the log would notice. A changelog's rows have to commit in order.
// The guards on columns that are left out need the log to stay where the copy was planned.
bool BackgroundCopy::suits(const Context& context, const SyncPlan& plan) {
  const Settings& settings = context.settings;
  return plan.mapping.keyless && !plan.mapping.only_appends() && !plan.mapping.options.leaves_out_fields() &&
         (plan.copy.estimated_rows > small_table_rows || settings.throttle) && !settings.once &&
         !context.state.position.empty() && context.sink.extension<BackgroundWriter>() != nullptr;
}

BackgroundCopy::BackgroundCopy(const Context& pipeline, SyncPlan plan)
    : context_{pipeline.source, pipeline.sink,    pipeline.settings,
               pipeline.state,  pipeline.metrics, pipeline.stop},
      table_{*plan.table},
      schema_{plan.mapping.source_schema},
      copy_{context_, plan.copy} {
  log::info(table_.name(), fmt::format("copying about {} rows", plan.copy.estimated_rows));
  run([this, mapping = std::move(plan.mapping)](const std::stop_token& /*stop*/) {
    copy_.empty(table_, mapping);
  });
}

BackgroundCopy::~BackgroundCopy() {
  thread_.request_stop();
  if (is_pending(step_)) transaction_.interrupt();
  const liveness::BoundedWork bounded;
  thread_ = {};
}

void BackgroundCopy::run(std::function<void(const std::stop_token&)> step) {
  std::packaged_task<void(const std::stop_token&)> task{std::move(step)};
  step_ = task.get_future();
  thread_ = std::jthread{std::move(task)};
}

bool BackgroundCopy::advance(const Context& context, Table& table) {
  if (!table.background_copy || is_pending(table.background_copy->step_) || context.stop.stop_requested())
    return false;
  // The copy is taken out, so that a fault ends its transaction before the table is paused.
  confine(context, table, [&] {
    auto copy = std::exchange(table.background_copy, nullptr);
    copy->step_.get();
    if (copy->cut_) {
      copy->finish(table);
    } else if (is_current(context, context.source, table, copy->table_.mapping)) {
      copy->begin_scan();
      table.background_copy = std::move(copy);
    }
  });
  if (!table.background_copy) context.unfinished_copies->note_end(table);
  return true;
}

// The log is held until the cut is known, as its reader goes by that. The cut includes all that it has
// skipped.
void BackgroundCopy::begin_scan() {
  const auto first_piece = std::make_shared<std::promise<CopyStart>>();
  auto cut = first_piece->get_future();
  run([this, first_piece](const std::stop_token& stop) {
    std::once_flag once;
    copy_.fill(table_, stop, [&] { std::call_once(once, [&] { first_piece->set_value(copy_.start()); }); });
    for (bool has_more = true; has_more && !stop.stop_requested();) {
      has_more = write_spooled_changes();
      transaction_.await_writes();
    }
  });
  const liveness::BoundedWork bounded;
  while (is_pending(cut, 1ms) && is_pending(step_)) {
  }
  cut_ = is_pending(cut) ? copy_.start() : cut.get();
}

void BackgroundCopy::spool(std::span<const Change> changes) {
  const std::scoped_lock lock{mutex_};
  if (!spool_) spool_ = std::make_unique<Spill>(1, spool_block_bytes);
  for (const auto& change : changes) {
    const auto op = static_cast<char>(change.op);
    spool_->add(0, {std::string_view{&op, 1}, change.after.value_or(change.before.value_or(""))});
  }
}

// True if there were so many that more may have gathered meanwhile than the log should wait for.
bool BackgroundCopy::write_spooled_changes() {
  std::unique_lock lock{mutex_};
  const auto spill = std::move(spool_);
  lock.unlock();
  const std::size_t blocks = spill ? spill->blocks(0) : 0;
  for (std::size_t block = 0; block < blocks; ++block) {
    std::deque<std::string> rows;
    std::vector<Change> changes;
    spill->read(0, block, [&](Spill::Record record) {
      Change& change = changes.emplace_back(Change{.op = static_cast<Op>(record[0].front())});
      if (change.op != Op::truncate)
        (change.op == Op::remove ? change.before : change.after) = rows.emplace_back(record[1]);
    });
    write_changes(table_, std::move(changes), {}, copy_.commit());
  }
  return blocks > 1;
}

void BackgroundCopy::finish(Table& table) {
  write_spooled_changes();
  table.mapping = table_.mapping;
  copy_.finish(table);
}

}  // namespace logwake
