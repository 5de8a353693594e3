#include "simulation/sql_history.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

namespace logwake::testing {
namespace {

constexpr std::array column_names{"p", "q", "r", "s"};

std::int64_t key_in(const SqlRow& row) { return row.at(SqlTable::key_column); }

void add_column(SqlTable& table, const std::string& name, std::optional<std::int64_t> initial) {
  table.columns.push_back({.id = ++table.last_column_id,
                           .name = name,
                           .type = {Kind::int32},
                           .initial = initial.transform([](auto value) { return std::to_string(value); })});
  for (auto& row : table.rows) {
    if (initial) row[table.last_column_id] = *initial;
  }
}

void drop_column(SqlTable& table, int id) {
  std::erase_if(table.columns, [&](const Column& column) { return column.id == id; });
  for (auto& row : table.rows) row.erase(id);
}

// As `ALTER TYPE ... USING` does, also where the type stays.
void rewrite_column(SqlTable& table, Column& column, Kind kind) {
  column.type = {kind};
  column.initial.reset();
  for (auto& row : table.rows) {
    if (row.contains(column.id)) row[column.id] = (row[column.id] + 1) % 10;
  }
  ++table.rewrites;
}

void toggle_key(SqlTable& table) {
  const std::set keys{std::from_range, table.rows | std::views::transform(key_in)};
  if (keys.size() < table.rows.size()) return;
  table.has_key = !table.has_key;
  ++table.rewrites;
}

}  // namespace

std::unique_ptr<History> sql_history() { return std::make_unique<SqlHistory>(); }

SourceSchema SqlTable::schema() const {
  SourceSchema made{.columns = columns,
                    .fingerprint = fmt::format("{} {} {}", last_column_id, rewrites, alterations)};
  for (const auto& column : columns) {
    if (!has_key || column.id == key_column) made.replica_identity.insert(column.id);
  }
  if (has_key) made.key = {key_column};
  if (has_key) made.unique = {{key_column}};
  return made;
}

void SqlHistory::write(Dice& dice) {
  Moment moment{.tables = tables_now()};
  // One transaction in ten is a migration, in which DDL and changes to rows take turns.
  const std::size_t share_of_ddl = dice.percent(10) ? 50 : 0;
  for (auto statements = dice.between(1, share_of_ddl > 0 ? 6 : 4); statements > 0; --statements) {
    if (moment.tables.empty() || dice.percent(moment.tables.size() < 2 ? 15 : 1)) {
      change_tables(moment.tables, dice);
    } else if (dice.percent(share_of_ddl)) {
      alter_table(dice.any_of(moment.tables)->second, dice);
    } else {
      change_row(moment, dice);
    }
  }
  commit(std::move(moment));
}

void SqlHistory::change_row(Moment& moment, Dice& dice) {
  const std::string id = dice.any_of(moment.tables)->first;
  SqlTable& table = moment.tables.at(id);
  SqlChange change{.table = source_table(id, table.name), .columns = table.columns};
  for (auto& column : change.columns) column.key = !table.has_key || column.id == SqlTable::key_column;
  const auto key = static_cast<std::int64_t>(dice.below(10));
  const auto holder = std::ranges::find(table.rows, key, key_in);
  const auto fill = [&](SqlRow row) {
    for (const auto& column : table.columns | std::views::drop(1)) {
      if (dice.percent(60)) row[column.id] = new_value();
      if (dice.percent(10)) row.erase(column.id);
    }
    return row;
  };

  if (dice.percent(1)) {
    change.op = Op::truncate;
    table.rows.clear();
  } else if (holder == table.rows.end() && !table.rows.empty() && dice.percent(25)) {
    SqlRow& moved = *dice.any_of(table.rows);
    change.op = Op::update;
    change.before = moved;
    moved[SqlTable::key_column] = key;
    change.after = moved;
  } else if (holder == table.rows.end() || (!table.has_key && dice.percent(25))) {
    change.op = Op::insert;
    change.after = holder == table.rows.end() ? fill({{SqlTable::key_column, key}}) : *holder;
    table.rows.push_back(change.after);
  } else if (change.before = *holder; dice.percent(35)) {
    change.op = Op::remove;
    table.rows.erase(holder);
  } else {
    change.op = Op::update;
    change.after = *holder = fill(*holder);
  }
  moment.events.push_back(std::move(change));
}

void SqlHistory::alter_table(SqlTable& table, Dice& dice) {
  const std::string name = *dice.any_of(column_names);
  const auto namesake = std::ranges::find(table.columns, name, &Column::name);
  const auto choice = dice.below(100);
  ++table.alterations;
  if (choice < 10) {
    toggle_key(table);
  } else if (choice < 25) {
    const Kind kind = dice.percent(70) ? Kind::int32 : Kind::int64;
    rewrite_column(table, *dice.any_of(table.columns), kind);
  } else if (namesake != table.columns.end()) {
    if (namesake->id != SqlTable::key_column) drop_column(table, namesake->id);
  } else if (choice < 55) {
    dice.any_of(table.columns)->name = name;
  } else {
    add_column(table, name, dice.percent(40) ? std::optional{new_value()} : std::nullopt);
  }
}

void SqlHistory::change_tables(Tables& tables, Dice& dice) {
  const std::string name = *dice.any_of(table_names);
  const auto named = std::ranges::find(tables, name, [](const auto& entry) { return entry.second.name; });
  if (named != tables.end()) {
    dice.percent(50) ? void(tables.erase(named))
                     : std::swap(named->second.name, dice.any_of(tables)->second.name);
  } else if (!tables.empty() && dice.percent(35)) {
    dice.any_of(tables)->second.name = name;
  } else {
    auto& table = tables[new_id()] = {.name = name, .has_key = dice.percent(65)};
    for (const auto* column : {"id", "p", "q"}) add_column(table, column, std::nullopt);
  }
}

std::map<std::string, TableContents> SqlHistory::tables_at(std::size_t position) const {
  std::map<std::string, TableContents> tables;
  for (const auto& [id, table] : at(position).tables) {
    auto& contents = tables[id] = {
        .name = table.name, .key = table.has_key ? table.columns.front().name : "", .schema = table.schema()};
    for (const auto& row : table.rows) {
      TextRow text;
      for (const auto& column : table.columns) {
        if (row.contains(column.id)) text[column.name] = std::to_string(row.at(column.id));
      }
      contents.rows.insert(text);
    }
  }
  return tables;
}

// A changelog's old rows can have had another key, so every key counts.
int SqlHistory::rows_written(std::size_t position, const std::string& /*key*/) const {
  return static_cast<int>(std::ranges::count_if(
      at(position).events, [](const SqlChange& change) { return !change.after.empty(); }));
}

}  // namespace logwake::testing
