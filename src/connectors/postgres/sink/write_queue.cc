#include "connectors/postgres/sink/write_queue.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/clock.h"
#include "connectors/postgres/binary_format.h"
#include "connectors/postgres/sink/check.h"
#include "connectors/postgres/sink/keyless_index.h"
#include "connectors/postgres/sink/refused_row.h"
#include "connectors/postgres/sink/table_lock.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

// Each set's savepoint takes a transaction id, and more than 64 of those slow down every other session.
constexpr std::size_t set_bytes = 1 << 20;
constexpr std::size_t most_bytes_under_way = 8 << 20;

// COPY saves the server about this long on each row, and has to be waited for twice.
constexpr auto copy_saves = 1us;
constexpr std::size_t fewest_copied_rows = 1000;

// After a failed append, the log is probably writing ahead of the copy, and the next ones would fail too.
constexpr int merges_after_conflict = 32;

constexpr int most_lock_waits = 30;

// The two arrays for `require_stamps`.
std::vector<std::string> names_and_stamps(const auto& targets) {
  std::vector<std::string> names;
  std::vector<std::string_view> stamps;
  for (const auto* target : targets) {
    names.push_back(quote(target->schema->table));
    stamps.emplace_back(target->table->stamp());
  }
  return {text_array(names), text_array(stamps)};
}

std::size_t bytes_in(const auto& writes) {
  std::size_t bytes = 0;
  for (const auto& write : writes) bytes += write.rows.bytes();
  return bytes;
}

}  // namespace

WriteQueue::WriteQueue(Session& session, WriteHistory& history, std::span<const Statement> opening)
    : session_{session}, history_{history}, sent_(1) {
  session_.send_all(opening);
}

void WriteQueue::write(const SinkSchema& schema, const Rows& rows, ExpectedKeys expect) {
  auto& due = history_.merges_due;
  const bool appends = std::ranges::none_of(schema.columns, &Column::key) ||
                       (expect != ExpectedKeys::any_keys && due.exchange(std::max(due - 1, 0)) == 0);
  add(schema, appends ? WriteAction::append : WriteAction::merge, rows);
}

void WriteQueue::add(const SinkSchema& schema, WriteAction action, const Rows& rows) {
  Target& target = targets_[schema.table];
  if (!target.schema || *target.schema != schema) {
    if (target.schema) finish();
    const auto known = history_.tables.find(schema);
    target = {.schema = known ? std::shared_ptr<const SinkSchema>{known, &known->schema()}
                              : std::make_shared<const SinkSchema>(schema),
              .table = known};
  }
  waiting_.push_back({.target = &target, .action = action, .rows = rows});
  waiting_bytes_ += rows.bytes();
  if (waiting_bytes_ >= set_bytes) send_waiting();
}

void WriteQueue::finish() {
  while (!waiting_.empty() || !sent_.empty()) waiting_.empty() ? void(await_oldest()) : send_waiting();
}

std::optional<ServerError> WriteQueue::finish_with(std::span<const Statement> statements) {
  for (;;) {
    send_waiting();
    if (!sent_.empty() && sent_.back().is_copy) finish();
    session_.send_all(statements);
    bool is_written = true;
    while (!sent_.empty()) is_written = await_oldest();
    if (is_written) return session_.receive_all().error;
  }
}

void WriteQueue::forget(const TableName& table) {
  targets_.erase(table);
  history_.tables.forget(table);
}

// Each turn takes one step, as waiting for a set can put its writes back.
void WriteQueue::send_waiting() {
  while (!waiting_.empty()) {
    const Write& next = waiting_.front();
    const bool lacks_tables =
        std::ranges::any_of(waiting_, [](const Write& write) { return !write.target->table; });
    const bool needs_session = lacks_tables || wants_index(next) || is_for_copy(next);
    const auto under_way = bytes_in(sent_ | std::views::transform(&Set::writes) | std::views::join);
    if (!sent_.empty() && (needs_session || sent_.back().is_copy || under_way > most_bytes_under_way)) {
      await_oldest();
    } else if (lacks_tables) {
      read_tables();
    } else if (wants_index(next)) {
      create_index(*next.target);
    } else {
      is_for_copy(next) ? send_copy() : send_set();
    }
  }
  waiting_bytes_ = 0;
}

WriteQueue::Set WriteQueue::take_waiting(std::size_t count) {
  Set set;
  for (; count > 0; --count, waiting_.pop_front()) {
    Target* target = set.writes.emplace_back(std::move(waiting_.front())).target;
    if (!std::exchange(target->is_current, true)) set.checked.push_back(target);
  }
  return set;
}

void WriteQueue::send_set() {
  const auto end = std::ranges::find_if(
      waiting_, [&](const Write& write) { return wants_index(write) || is_for_copy(write); });
  Set& set = sent_.emplace_back(take_waiting(static_cast<std::size_t>(end - waiting_.begin())));
  std::vector<Statement> statements{{"SAVEPOINT write"}};
  for (auto& write : set.writes) {
    statements.append_range(write_statements(*write.target->table, write.action, write.rows) |
                            std::views::as_rvalue);
    write.end = statements.size();
  }
  if (!set.checked.empty()) statements.push_back({require_stamps("$1", "$2"), names_and_stamps(set.checked)});
  statements.push_back({"RELEASE write"});
  session_.send_all(statements);
}

void WriteQueue::send_copy() {
  Set& set = sent_.emplace_back(take_waiting(1));
  set.is_copy = true;
  Write& write = set.writes.front();
  write.end = 1;
  const SinkSchema& schema = *write.target->schema;
  const auto arrays = names_and_stamps(set.checked);
  const auto statements =
      fmt::format("SAVEPOINT write; COPY {} ({}) FROM STDIN (FORMAT binary); {}; RELEASE write",
                  quote(schema.table), name_list(schema.columns),
                  set.checked.empty() ? "" : require_stamps(literal(arrays[0]), literal(arrays[1])));
  try {
    session_.start_copy(statements, [&](const auto& send) { encode_copy(schema.columns, write.rows, send); });
  } catch (const ServerError& error) {
    handle_failure(auto{set}, 0, error);
  }
}

bool WriteQueue::is_for_copy(const Write& write) const {
  const auto rows = write.rows.size();
  const bool pays = rows >= fewest_copied_rows && rows * copy_saves >= 2 * session_.round_trip();
  return write.action == WriteAction::append && (pays || write.rows.bytes() > most_bytes_under_way) &&
         takes_copy(*write.target->table);
}

bool WriteQueue::wants_index(const Write& write) const {
  const SinkTable& table = *write.target->table;
  if (write.action != WriteAction::remove || write.target->was_indexed || !table.row_index().empty() ||
      !can_have_row_index(table))
    return false;
  const std::scoped_lock lock{history_.mutex};
  return !history_.unindexable.contains(table.schema().table);
}

void WriteQueue::read_tables() {
  std::vector<TableName> names;
  for (const auto& [name, target] : targets_) {
    if (!target.table) names.push_back(name);
  }
  const auto answers = query_each(session_, names, ask_for_facts);
  for (std::size_t i = 0; i < names.size(); ++i) {
    Target& target = targets_.at(names[i]);
    const TableFacts facts = facts_in(answers[i]);
    const auto open = [&] {
      if (const auto problem = facts.has_triggers ? interfering_triggers(session_, names[i]) : std::nullopt)
        throw Error{*problem};
      return std::make_shared<const SinkTable>(session_, *target.schema, facts);
    };
    target.table = for_table(names[i], [&] { return on_table(session_, names[i], open); });
    target.is_current = true;
    history_.tables.keep(target.table);
  }
}

// What is known of the table may be out of date, before and after.
void WriteQueue::create_index(Target& target) {
  const TableName& name = target.schema->table;
  target.was_indexed = target.is_current;
  if (!target.is_current) {
    target.table.reset();
    return;
  }
  const auto create = [&] { return try_create_row_index(session_, *target.table); };
  const auto outcome = for_table(name, [&] { return on_table(session_, name, create); });
  if (outcome == IndexOutcome::made) target.table.reset();
  const std::scoped_lock lock{history_.mutex};
  if (outcome == IndexOutcome::refused) history_.unindexable.insert(name);
}

bool WriteQueue::await_oldest() {
  Answers answers;
  try {
    sent_.front().is_copy ? session_.await_results() : void(answers = session_.receive_all());
  } catch (const ServerError& error) {
    answers.error = error;
  }
  if (!answers.error) {
    sent_.pop_front();
    return true;
  }
  handle_failure(auto{sent_.front()}, answers.results.size(), *answers.error);
  return false;
}

void WriteQueue::undo_sent() {
  session_.discard_answers();
  session_.run("ROLLBACK TO write; RELEASE write");
  for (const auto& undone : std::exchange(sent_, {}) | std::views::reverse) {
    waiting_.prepend_range(undone.writes);
    for (Target* target : undone.checked) target->table.reset();
  }
}

// `set` is the oldest, and `failed` the number of its statement.
void WriteQueue::handle_failure(const Set& set, std::size_t failed, const ServerError& error) {
  if (set.writes.empty() || (error.remedy() == Remedy::retry && !error.is_lock_timeout()))
    throw error.without_values();
  undo_sent();
  const auto write = std::ranges::find_if(set.writes, [&](const Write& each) { return failed < each.end; });
  if (write == set.writes.end() && set.checked.empty()) throw error.without_values();
  if (write == set.writes.end() || (!write->target->table && !error.is_lock_timeout())) return;

  const TableName& name = write->target->schema->table;
  if (error.is_lock_timeout()) {
    // Logwake's own workers can wait for each other's rows.
    const Blockers blockers = blockers_of(session_, name, Holders::writers);
    if (!blockers.description.empty() || ++lock_waits_ == most_lock_waits)
      throw table_is_locked(name, "sink", blockers).about(name);
  } else if (write->appends_keys()) {
    // If no key was there already, the merge fails too, and tells why.
    if (error.state() == sqlstate::unique_violation) history_.merges_due = merges_after_conflict;
    for (auto& each : waiting_) {
      if (each.appends_keys()) each.action = WriteAction::merge;
    }
  } else {
    throw on_table(session_, name, [&] {
      return explain({set.writes.begin(), write}, *write, error);
    }).about(name);
  }
}

// The row may clash with one that an earlier write brings.
Error WriteQueue::explain(std::span<const Write> earlier, const Write& write, const ServerError& error) {
  const SinkTable& table = *write.target->table;
  for (const auto& each : earlier) {
    if (each.target == write.target) try_write(session_, table, each.action, each.rows);
  }
  return explain_refusal(session_, table, write.action, write.rows, error);
}

}  // namespace logwake::postgres
