#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "connectors/kit/sql_log_reader.h"
#include "model/source_extensions.h"
#include "model/tuple.h"
#include "simulation/simulated_source.h"
#include "simulation/sql_history.h"

namespace logwake::testing {
namespace {

Cell cell_in(const SqlRow& row, int column) { return row.contains(column) ? Cell{row.at(column)} : Cell{}; }

std::string tuple_of(const SqlRow& row, std::span<const Column> columns, const auto& is_sent) {
  std::string bytes;
  for (const auto& column : columns)
    tuple::append_maybe_cell(bytes,
                             is_sent(column) ? tuple::MaybeCell{cell_in(row, column.id)} : std::nullopt);
  return bytes;
}

void append_row(BatchBuilder& batch, const SqlRow& row, const SourceSchema& schema) {
  std::string key;
  for (const int id : schema.key) tuple::append(key, cell_in(row, id));
  batch.append({.key = key, .after = tuple_of(row, schema.columns, [](const Column&) { return true; })});
}

// This log names the columns of each change, and often leaves out a value that an update has not changed.
class SqlLog final : public ModelLog<SqlHistory> {
 public:
  using ModelLog::ModelLog;

 protected:
  void deliver(const SqlChange& event, std::size_t position) override {
    const auto& [table, columns, op, before, after] = event;
    const auto old_row = tuple_of(before, columns, [](const Column& column) { return column.key; });
    const auto new_row = tuple_of(after, columns, [&](const Column& column) {
      return column.key || !before.contains(column.id) ||
             cell_in(before, column.id) != cell_in(after, column.id) || dice().percent(60);
    });
    const auto text = std::to_string(position);
    Change change{.op = op, .transaction = static_cast<std::uint32_t>(position), .position = text};
    if (!before.empty()) change.before = old_row;
    if (!after.empty()) change.after = new_row;
    LoggedSchema logged_schema;
    for (const auto& column : columns)
      logged_schema.columns.push_back({.name = column.name, .type = column.type, .key = column.key});
    add(table, change, std::make_shared<const LoggedSchema>(std::move(logged_schema)));
  }
};

// What a fingerprint tells.
struct Traces {
  explicit Traces(const SourceSchema& schema) {
    std::istringstream{schema.fingerprint} >> last_column_id >> rewrites;
  }

  int last_column_id = 0;
  int rewrites = 0;
};

// A column that came and went unseen may have been taken for one that was added or dropped.
bool hides_changes(const World& world, const SourceSchema& before, const SourceSchema& after) {
  const Traces then{before};
  const Traces now{after};
  const auto added = std::ranges::count_if(
      after.columns, [&](const Column& column) { return column.id > then.last_column_id; });
  const bool dropped = std::ssize(after.columns) - added < std::ssize(before.columns);
  return (now.rewrites != then.rewrites && world.sabotage != Sabotage::rewrite_leaves_no_trace) ||
         ((added > 0 || dropped) && added < now.last_column_id - then.last_column_id);
}

class ModelSqlReader : public SqlLogReader {
 public:
  using SqlLogReader::SqlLogReader;

 protected:
  bool sees(std::string_view view, std::uint32_t transaction) const override {
    return transaction <= index_of(view);
  }
};

// This source can read only the newest state, and finds a table's columns by their ids.
class SqlSource final : public SimulatedSource<SqlHistory>, public LogKeeper {
 public:
  using SimulatedSource::SimulatedSource;

  std::optional<Discovered> describe(const SourceTable& table) override {
    const auto lock = world().enter();
    const auto& tables = history().tables_now();
    return tables.contains(table.id) ? std::optional{tables.at(table.id).discovered(table.id)} : std::nullopt;
  }

  // The bounds are values of the key.
  CopyPlan split(const ReadRequest& table, int /*workers*/) override {
    const std::vector<Chunk> ranges{"0 3", "3 7", "7 10"};
    return {.chunks = table.schema->key.empty() ? std::vector<Chunk>{"0 10"} : ranges, .start = {head()}};
  }

  void fetch(const ReadRequest& table, std::span<const std::string_view> keys, std::string_view /*at*/,
             const std::function<void(const Batch&)>& take) override {
    take(read(table, [&](std::int64_t value) {
           return std::ranges::any_of(
               keys, [&](std::string_view key) { return tuple::take_cell(key) == Cell{value}; });
         }).first);
  }

  std::unique_ptr<LogReader> follow(const Position& from, const Selection& /*selection*/,
                                    ChangeDetail /*detail*/) override {
    const auto lock = world().enter();
    auto log =
        std::make_unique<SqlLog>(world(), history(), index_of(from), [this] { return world().released; });
    return std::make_unique<Releasing<ModelSqlReader>>(world(), *this, std::move(log), from,
                                                       std::bind_front(hides_changes, std::cref(world())));
  }

  void keep_log(const std::optional<Position>& position) override {
    const auto lock = world().enter();
    const auto oldest = world().kept.value_or(world().released);
    world().kept =
        position.transform([&](const Position& wanted) { return std::max(oldest, index_of(wanted)); });
    if (world().sabotage == Sabotage::keeps_no_log_for_paused) world().kept.reset();
  }

  std::unique_ptr<LogReader> follow_kept(const Position& from) override {
    const auto lock = world().enter();
    auto log = std::make_unique<SqlLog>(world(), history(), index_of(from),
                                        [this] { return world().kept.value_or(world().released); });
    return std::make_unique<ModelSqlReader>(*this, std::move(log), from,
                                            std::bind_front(hides_changes, std::cref(world())));
  }

 private:
  // The rows whose key's column has one of these values, and the position that they are as of.
  std::pair<Batch, std::size_t> read(const ReadRequest& table,
                                     const std::function<bool(std::int64_t)>& is_wanted) {
    const auto lock = world().enter();
    const auto now = world().newest_view = history().head();
    const auto& tables = history().at(now).tables;
    BatchBuilder rows{table.table};
    if (!tables.contains(table.table.id)) return {rows.finish(), now};
    for (const auto& row : tables.at(table.table.id).rows) {
      if (is_wanted(row.at(SqlTable::key_column))) append_row(rows, row, *table.schema);
    }
    return {rows.finish(), now};
  }

  Piece next_piece(const ReadRequest& table, const Bounds& bounds, const Position& /*floor*/) override {
    const int from = std::stoi(bounds.first);
    const int below = std::stoi(bounds.second);
    const bool is_keyless = table.schema->key.empty();
    const int end = is_keyless ? below : std::min(from + 2, below);
    auto [rows, time] = read(table, [&](std::int64_t value) { return value >= from && value < end; });
    Piece piece{.rows = std::move(rows)};
    if (end < below) piece.rest = fmt::format("{} {}", end, below);
    if (is_keyless && world().sabotage != Sabotage::no_cut)
      piece.cut = {std::to_string(time), std::to_string(time)};
    return piece;
  }
};

}  // namespace

std::unique_ptr<Source> SqlHistory::open(World& world) const {
  return std::make_unique<SqlSource>(world, *this);
}

}  // namespace logwake::testing
