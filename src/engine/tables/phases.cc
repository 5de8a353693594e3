#include "engine/tables/phases.h"

#include <fmt/format.h>

#include "base/log.h"
#include "engine/state_store.h"

namespace logwake::phases {
namespace {

void enter(Table& table, Phase phase, Commit& commit) {
  const State& state = commit.context().state;
  // The chunks may hold the latest sequence number. A mirror has none, and its tables are planned side by
  // side.
  if (state.changelog) state_store::put_sequence(commit.entry_changes(), state);
  state_store::erase_chunks(commit.entry_changes(), table);
  // An empty table that follows nothing has no changes to be behind with.
  if (!table.pause && table.detached() &&
      (!table.mapping.used || std::holds_alternative<Missing>(table.phase)))
    table.behind_since = std::chrono::system_clock::now();
  if (!table.pause && table.is_in_sync())
    table.behind_since = state.as_of.value_or(std::chrono::system_clock::now());
  give_up_copy(table);
  table.phase = std::move(phase);
  commit.store(table);
}

Attached attached_at(const CopyPlan& plan) {
  return {.start = plan.start,
          .estimated_rows = plan.estimated_rows,
          .polled = {.passed_at = unix_milliseconds()}};
}

}  // namespace

void give_up_copy(Table& table) { table.background_copy.reset(); }

void mark_missing(Table& table, Commit& commit) { enter(table, Missing{}, commit); }
void detach(Table& table, Commit& commit) { enter(table, Detached{}, commit); }
void await_first_rows(Table& table, Commit& commit) { enter(table, Waiting{}, commit); }

void await_copy(Table& table, Commit& commit) {
  const Settings& settings = commit.context().settings;
  if (!settings.copy) throw settings.needs_copy(table.name().text() + " has rows that the log does not show");
  enter(table, Waiting{}, commit);
}

void await_resync(Table& table, std::string_view reason, Commit& commit) {
  give_up_copy(table);
  if (std::holds_alternative<Waiting>(table.phase)) return;
  log::info(table.name(), reason);
  await_copy(table, commit);
}

void start_copy(Table& table, const CopyPlan& plan, Commit& commit) {
  Attached attached = attached_at(plan);
  for (int chunk = 0; const auto& range : plan.chunks) {
    attached.chunks[chunk] = range;
    attached.copied_rows[chunk] = 0;
    state_store::put_chunk(commit.entry_changes(), commit.context().state, table, chunk++, range, 0);
  }
  enter(table, std::move(attached), commit);
}

void start_resync(Table& table, const CopyPlan& plan, Commit& commit) {
  Attached attached = attached_at(plan);
  attached.resyncing = true;
  enter(table, std::move(attached), commit);
}

void go_live(Table& table, CopyStart start, Commit& commit, std::optional<Position> read_until) {
  enter(table, Attached{.start = std::move(start), .read_until = std::move(read_until)}, commit);
}

void store_piece(const Table& table, int chunk, const std::optional<Chunk>& rest, std::int64_t rows,
                 Commit& commit) {
  const auto copied = std::get<Attached>(table.phase).copied_rows.at(chunk) + rows;
  state_store::put_chunk(commit.entry_changes(), commit.context().state, table, chunk, rest, copied);
}

void finish_piece(Table& table, int chunk, const std::optional<Chunk>& rest, std::int64_t rows) {
  auto& attached = std::get<Attached>(table.phase);
  attached.copied_rows.at(chunk) += rows;
  rest ? void(attached.chunks.at(chunk) = *rest) : void(attached.chunks.erase(chunk));
}

void finish_resync(Table& table, Commit& commit) {
  std::get<Attached>(table.phase).resyncing = false;
  commit.store(table);
}

void note_read(Table& table, const Position& head, Commit& commit) {
  std::get<Attached>(table.phase).read_until = head;
  commit.store(table);
}

const Pause& pause(Table& table, const Error& cause, Commit& commit) {
  const State& state = commit.context().state;
  const auto now = WallTime::clock::now();
  if (!table.behind_since || (!table.pause && table.is_in_sync()))
    table.behind_since = state.as_of.value_or(now);
  Pause next{.cause = cause, .since = table.pause ? table.pause->since : now};
  if (table.is_set_aside()) {
    next.position = table.pause.and_then(&Pause::position);
  } else if (!state.position.empty()) {
    next.position = state.position;
  }
  give_up_copy(table);
  const Pause& stored = table.pause.emplace(std::move(next));
  commit.store(table);
  return stored;
}

void set_own_position(Table& table, std::optional<Position> position, Commit& commit) {
  if (table.pause) table.pause->position = std::move(position);
  commit.store(table);
}

void request_try(Table& table, Commit& commit) {
  if (table.pause) table.pause->stage = Pause::Stage::requested;
  commit.store(table);
}

void retry(Table& table, Commit& commit) {
  if (table.pause) table.pause->stage = Pause::Stage::retrying;
  // Only a whole pass shows that a polled table's fault is gone.
  if (auto* attached = std::get_if<Attached>(&table.phase)) attached->polled.passed_at = 0;
  set_own_position(table, std::nullopt, commit);
}

void resume(Table& table, Commit& commit) {
  table.pause.reset();
  commit.store(table);
}

}  // namespace logwake::phases
