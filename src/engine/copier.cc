#include "engine/copier.h"

#include <atomic>
#include <ranges>

#include <fmt/format.h>

#include "base/log.h"
#include "base/run_jobs.h"
#include "engine/copy/background_copy.h"
#include "engine/copy/begin_sync.h"
#include "engine/copy/note_finished_reads.h"
#include "engine/copy/throttled_scan.h"
#include "engine/pause/pauser.h"
#include "engine/tables/phases.h"

namespace logwake {
namespace {

using SharedLock = std::shared_lock<std::shared_mutex>;

// A turn ends only with each worker's piece. At this rate, that takes about half of a short turn.
constexpr auto time_a_row = 20us;

}  // namespace

Copier::~Copier() {
  for (auto& table : context_->state.tables | std::views::values) phases::give_up_copy(table);
}

bool Copier::round(Clock::duration turn) {
  const auto& settings = context_->settings;
  Pauser& pauser = *context_->pauser;
  guards_.clear();
  const bool planned = begin_syncs(*context_);
  if (pauser.settle(*context_)) return true;

  piece_rows_ = turn < settings.commit_interval ? static_cast<std::size_t>(turn / time_a_row)
                                                : ReadRequest{}.piece_rows;
  // With no log to follow, the copy need not take turns.
  const auto deadline = settings.snapshot && !settings.polling
                            ? Clock::time_point::max()
                            : Clock::now() + std::min<Clock::duration>(turn, settings.commit_interval);
  bool has_worked = resyncer_.work(deadline);
  for (auto& table : context_->state.active()) has_worked |= BackgroundCopy::advance(*context_, table);

  std::vector<std::pair<Table*, int>> jobs;
  context_->metrics.update([](MetricValues& values) { values.copies.clear(); });
  for (auto& table : context_->state.active()) {
    const auto* attached = std::get_if<Attached>(&table.phase);
    if (attached == nullptr || attached->chunks.empty()) continue;
    guards_.try_emplace(table.number);
    report(table);
    for (const int chunk : attached->chunks | std::views::keys) jobs.emplace_back(&table, chunk);
  }

  std::atomic<bool> has_failed = false;
  std::atomic<std::size_t> next = 0;
  const auto workers = std::min(static_cast<std::size_t>(observer_ ? 1 : settings.workers), jobs.size());
  run_jobs(workers, settings.workers, context_->stop, [&](std::size_t /*worker*/, const auto& stop) {
    const auto has_time = [&] { return Clock::now() < deadline && !stop.stop_requested() && !has_failed; };
    PieceGroup group{*context_, [&](Table& table, int chunk, const auto& rest, auto rows) {
                       finish_piece(table, chunk, rest, rows);
                     }};
    // However short the interval, a round gets something done.
    for (auto index = next++; index < jobs.size() && (index < workers || has_time()); index = next++) {
      Table* table = jobs[index].first;
      if (!pauser.guard(table->source, table->number,
                        [&] { copy(*table, jobs[index].second, group, has_time); }) ||
          group.has_failed())
        has_failed = true;
    }
    group.commit();
  });
  pauser.settle(*context_);
  for (Table* table : std::exchange(rewritten_, {})) {
    if (table->is_set_aside()) continue;
    log::info(table->name(), "its copy cannot go on from where it stood, and starts again");
    commit_alone(*context_, [&](Commit& commit) { phases::await_first_rows(*table, commit); });
  }
  note_finished_reads(*context_);
  return has_worked || planned || !jobs.empty();
}

void Copier::copy(Table& table, int chunk, PieceGroup& group, const std::function<bool()>& has_time) {
  const auto& attached = std::get<Attached>(table.phase);
  std::unique_lock lock{chunks_mutex_};
  const Chunk range = attached.chunks.at(chunk);
  const bool joins_group = attached.copied_rows.size() == 1 && !observer_;
  lock.unlock();
  const auto compiled = [&] {
    const auto shared = guards_.at(table.number).lock<SharedLock>();
    return context_->compiled(table);
  }();
  const Position& floor = context_->floor(table);
  ReadRequest request = compiled->filter.scan_request(table.source);
  request.piece_rows = piece_rows_;
  try {
    scan(context_->source, context_->settings, request, range, floor, [&](const Piece& piece) {
      const bool is_taken =
          joins_group
              ? group.add(table, chunk, piece)
              : write_piece(table, chunk, compiled->filter.matching(piece.rows.as_copied(floor)), piece.rest);
      return is_taken && has_time();
    });
  } catch (const StaleChunk&) {
    lock.lock();
    rewritten_.insert(&table);
  } catch (const Error& error) {
    context_->metrics.update([&](MetricValues& values) { values.tables[table.source.name].fault = {error}; });
    throw;
  }
}

bool Copier::write_piece(Table& table, int chunk, std::span<const Change> rows,
                         const std::optional<Chunk>& rest) {
  auto& guard = guards_.at(table.number);
  while (true) {
    {
      const auto shared = guard.lock<SharedLock>();
      if (guard.in_doubt) return false;
      if (const auto encoded = encode(*context_, table, rows); !encoded.grown) {
        commit_piece(table, chunk, rows, encoded, rest);
        return true;
      }
    }
    const auto alone = guard.lock<std::unique_lock<std::shared_mutex>>();
    if (guard.in_doubt) return false;
    const auto grown = encode(*context_, table, rows, false).grown;
    if (!grown) continue;
    guard.in_doubt = true;
    commit_alone(*context_, [&](Commit& commit) { commit.set_mapping(table, *grown); });
    guard.in_doubt = false;
  }
}

void Copier::commit_piece(Table& table, int chunk, std::span<const Change> rows, const EncodedRows& encoded,
                          const std::optional<Chunk>& rest) {
  const auto count = static_cast<std::int64_t>(encoded.rows.size());
  Commit commit{*context_};
  commit.write(table, encoded, ExpectedKeys::copy);
  if (observer_) observer_(table, rows, commit);
  phases::store_piece(table, chunk, rest, count, commit);
  commit.submit();
  finish_piece(table, chunk, rest, count);
}

void Copier::finish_piece(Table& table, int chunk, const std::optional<Chunk>& rest, std::int64_t rows) {
  const std::scoped_lock lock{chunks_mutex_};
  phases::finish_piece(table, chunk, rest, rows);
  report(table);
}

void Copier::report(const Table& table) {
  const auto& attached = std::get<Attached>(table.phase);
  const auto rows = attached.rows_copied();
  context_->metrics.update([&](MetricValues& values) {
    values.copies[table.name()] = {.rows = rows, .estimated_rows = attached.estimated_rows};
    if (!attached.copying()) values.copies.erase(table.name());
  });
  if (attached.copying()) return;
  log::info(table.name(), fmt::format("copied {} rows", rows));
  for (const auto& name :
       rows > 0 ? context_->encoding().unseen_fields(table.mapping) : std::set<std::string>{})
    log::warn(table.name(), fmt::format("no row has the field '{}' that the configuration names", name));
  if (rows == 0 && attached.estimated_rows > 0 && !table.mapping.options.where.empty())
    log::warn(table.name(),
              "no row meets where:, in which letter case counts for text and for the names of fields");
}

}  // namespace logwake
