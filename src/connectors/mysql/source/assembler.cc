#include "connectors/mysql/source/assembler.h"

#include "connectors/mysql/source/alterations.h"
#include "connectors/mysql/sql.h"
#include "connectors/mysql/values/types.h"

namespace logwake::mysql {
namespace {

constexpr std::size_t change_overhead = 48;
constexpr std::size_t alteration_bytes = 1024;

}  // namespace

void Assembler::work(std::size_t bytes) {
  while (transaction_ && bytes_ < bytes) {
    const auto next = transaction_->events.next();
    if (!next) {
      transaction_.reset();
      mapped_.clear();
      return;
    }
    const Event event = Event::decode(*next, false);
    if (event.type == EventType::table_map) {
      add_map(event);
    } else if (event.holds_rows()) {
      add_rows(event, *transaction_);
    } else {
      add_alterations(alterations_of(Query::decode(event), glossary_), *transaction_);
    }
  }
}

Stretch Assembler::finish() {
  close_batches();
  bytes_ = 0;
  return std::exchange(stretch_, {});
}

void Assembler::add_map(const Event& event) {
  const TableMap map = TableMap::decode(event.body);
  const auto [entry, is_new] = tables_.try_emplace(std::string_view{map.database.begin(), map.name.end()});
  Table& table = entry->second;
  if (is_new) {
    table.source = table_called({.space = std::string{map.database}, .name = std::string{map.name}});
    table.is_wanted = glossary_.has_in_scope(map.database) && glossary_.selects(table.source.name);
  }
  if (table.is_wanted && table.description != map.description) describe(table, map);
  mapped_[map.id] = &table;
}

void Assembler::describe(Table& table, const TableMap& map) {
  close_batches();
  table.description = map.description;
  table.columns = map.columns(glossary_.is_mariadb, glossary_.charset_of);
  const auto may_pose = [&](const LoggedColumn& column) {
    return glossary_.is_mariadb && column.field == FieldType::string && column.type.kind == Kind::bytes &&
           (column.size == 4 || column.size == 16);
  };
  const auto facts =
      std::ranges::any_of(table.columns, may_pose) ? glossary_.facts_of(table.source.name) : std::nullopt;
  Heading heading;
  for (auto& column : table.columns) {
    const ColumnFacts* declared = facts && may_pose(column) ? facts->find(column.name) : nullptr;
    if (declared != nullptr && poses_as_binary(declared->data_type) &&
        (declared->data_type == "inet4") == (column.size == 4))
      column.type = posing_type(declared->data_type);
    if (!column.is_hidden) heading.columns.emplace_back(column_of(column.name, column.type)).key = true;
  }
  table.heading = std::make_shared<const Heading>(std::move(heading));
}

void Assembler::add_rows(const Event& event, const Committed& transaction) {
  const auto found = mapped_.find(RowsReader::table_id(event));
  // A statement can end with an event that has no table and no rows.
  if (found == mapped_.end() && RowsReader::table_id(event) >= 0xFF'FFFF && event.body.size() <= 12) return;
  if (found == mapped_.end()) throw not_understood("rows of a table that it has not described");
  Table& table = *found->second;
  if (!table.is_wanted) return;
  if (table.columns.empty()) {
    add_alterations(
        {{.table = table.source, .reason = "its rows were logged while binlog_row_metadata was not FULL"}},
        transaction);
    return;
  }
  if (!table.batch) with_batches_.push_back(&table);
  BatchBuilder& batch = table.batch ? *table.batch : table.batch.emplace(table.source);
  for (rows_.start(event, table.columns); auto change = rows_.next();) {
    change->position = transaction.position;
    change->time = transaction.milliseconds;
    batch.append(*change);
    bytes_ += change_overhead + change->position.size() + change->document.value_or("").size() +
              change->before.value_or("").size();
  }
  stretch_.time = std::chrono::sys_time{std::chrono::milliseconds{transaction.milliseconds}};
}

void Assembler::add_alterations(std::vector<Alteration> alterations, const Committed& transaction) {
  for (auto& alteration : alterations) {
    close_batches();
    alteration.position = transaction.position;
    alteration.time = transaction.milliseconds;
    stretch_.entries.emplace_back(std::move(alteration));
    stretch_.time = std::chrono::sys_time{std::chrono::milliseconds{transaction.milliseconds}};
    bytes_ += alteration_bytes;
  }
  // The same bytes can describe a column of another type now.
  if (!alterations.empty()) {
    for (auto& table : tables_ | std::views::values) table.description.clear();
  }
}

void Assembler::close_batches() {
  for (Table* table : std::exchange(with_batches_, {})) {
    if (auto batch = std::exchange(table->batch, std::nullopt).transform([&](auto rows) {
          return rows.finish(table->heading);
        });
        batch && batch->size() > 0)
      stretch_.entries.emplace_back(std::move(*batch));
  }
}

}  // namespace logwake::mysql
