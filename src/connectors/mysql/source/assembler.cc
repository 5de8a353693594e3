#include "connectors/mysql/source/assembler.h"

#include "connectors/mysql/source/ddl_events.h"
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
      cascaded_.clear();
      return;
    }
    const Event event = Event::decode(*next, false);
    if (event.type == EventType::table_map) {
      add_map(event);
    } else if (event.holds_rows()) {
      add_rows(event, *transaction_);
    } else {
      add_statement(event, *transaction_);
    }
  }
}

LogBatch Assembler::finish() {
  close_batches();
  bytes_ = 0;
  return std::exchange(log_batch_, {});
}

void Assembler::add_map(const Event& event) {
  const TableMap map = TableMap::decode(event.body);
  const auto [entry, is_new] = tables_.try_emplace(std::string_view{map.database.begin(), map.name.end()});
  Table& table = entry->second;
  if (is_new) table.name = {.space = std::string{map.database}, .name = std::string{map.name}};
  if (is_new || lookups_.names->ignores_case()) identify(table);
  if (table.description != map.description) {
    table.description = map.description;
    table.is_described = false;
  }
  if (table.is_wanted && !table.is_described) describe(table);
  mapped_[map.id] = &table;
}

void Assembler::identify(Table& table) {
  TableName name = lookups_.names->find(table.name);
  if (name == table.batch.table().name) return;
  if (!table.batch.empty()) close_batches();
  table.is_wanted = lookups_.has_in_scope(name.space) && lookups_.selects(name);
  table.batch = BatchBuilder{table_called(std::move(name))};
}

void Assembler::describe(Table& table) {
  close_batches();
  table.is_described = true;
  try {
    table.columns = table.map().columns(lookups_.is_mariadb, lookups_.charset_of);
  } catch (const Error& error) {
    if (error.is_transient()) throw;
    table.logged_schema = std::make_shared<const LoggedSchema>(LoggedSchema{.fault = error});
    return;
  }
  const auto may_be_uuid_or_inet = [&](const LoggedColumn& column) {
    return lookups_.is_mariadb && column.field == FieldType::string && column.type.kind == Kind::bytes &&
           (column.size == 4 || column.size == 16);
  };
  const auto info = std::ranges::any_of(table.columns, may_be_uuid_or_inet)
                        ? lookups_.table_info(table.batch.table().name)
                        : std::nullopt;
  LoggedSchema logged_schema;
  for (auto& column : table.columns) {
    const ColumnInfo* declared = info && may_be_uuid_or_inet(column) ? info->find(column.name) : nullptr;
    if (declared != nullptr && is_uuid_or_inet(declared->data_type) &&
        (declared->data_type == "inet4") == (column.size == 4))
      column.type = uuid_or_inet_type(declared->data_type);
    if (!column.is_hidden) logged_schema.columns.emplace_back(column_of(column.name, column.type)).key = true;
  }
  table.logged_schema = std::make_shared<const LoggedSchema>(std::move(logged_schema));
}

void Assembler::add_rows(const Event& event, const CommittedTransaction& transaction) {
  const auto found = mapped_.find(RowsReader::table_id(event));
  // A statement can end with an event that has no table and no rows.
  if (found == mapped_.end() && RowsReader::table_id(event) >= 0xFF'FFFF && event.body.size() <= 12) return;
  if (found == mapped_.end()) throw not_understood("rows of a table that it has not described");
  Table& table = *found->second;
  add_cascaded(cascades_.after(event, table.map()), transaction);
  if (!table.is_wanted) return;
  if (table.logged_schema->fault) {
    add_fault(table, *table.logged_schema->fault, transaction);
    return;
  }
  if (table.columns.empty()) {
    add_alterations({{.table = table.batch.table(),
                      .reason = "its rows were logged while binlog_row_metadata was not FULL"}},
                    transaction);
    return;
  }
  try {
    append_rows(table, event, transaction);
  } catch (const Error& error) {
    if (error.is_transient()) throw;
    add_fault(table, error, transaction);
  }
}

// It takes the place of the rows, so that only this table is held up, and only if it is followed.
void Assembler::add_fault(const Table& table, const Error& fault, const CommittedTransaction& transaction) {
  close_batches();
  BatchBuilder batch{table.batch.table()};
  batch.append({.op = Op::update, .position = transaction.position, .time = transaction.milliseconds});
  log_batch_.entries.emplace_back(
      batch.finish(std::make_shared<const LoggedSchema>(LoggedSchema{.fault = fault})));
  bytes_ += alteration_bytes;
}

void Assembler::append_rows(Table& table, const Event& event, const CommittedTransaction& transaction) {
  if (table.batch.empty()) with_batches_.push_back(&table);
  for (rows_.start(event, table.columns); auto change = rows_.next();) {
    change->position = transaction.position;
    change->time = transaction.milliseconds;
    table.batch.append(*change);
    bytes_ += change_overhead + change->position.size() + change->after.value_or("").size() +
              change->before.value_or("").size();
  }
  log_batch_.time = std::chrono::sys_time{std::chrono::milliseconds{transaction.milliseconds}};
}

void Assembler::add_statement(const Event& event, const CommittedTransaction& transaction) {
  const Query query = Query::decode(event);
  cascades_.forget_keys();
  const auto effects = effects_of(query, lookups_);
  if (effects.empty()) return;
  for (const auto& effect : effects)
    add_alterations(alterations_of(query, effect, effects, lookups_), transaction);
  for (const auto& effect : effects)
    add_cascaded(cascades_.after(effect, event.server, transaction.position), transaction);
  // The same bytes can describe a column of another type now.
  for (auto& table : tables_ | std::views::values) table.is_described = false;
}

void Assembler::add_cascaded(const std::set<TableName>& children, const CommittedTransaction& transaction) {
  constexpr auto reason =
      "a foreign key may have cascaded to it, which is not logged for a primary before MySQL 9.6";
  for (const auto& child : children) {
    if (cascaded_.insert(child).second)
      add_alterations({{.table = table_called(lookups_.names->find(child)), .reason = reason}}, transaction);
  }
}

void Assembler::add_alterations(std::vector<DdlEvent> alterations, const CommittedTransaction& transaction) {
  for (auto& alteration : alterations) {
    close_batches();
    alteration.position = transaction.position;
    alteration.time = transaction.milliseconds;
    log_batch_.entries.emplace_back(std::move(alteration));
    log_batch_.time = std::chrono::sys_time{std::chrono::milliseconds{transaction.milliseconds}};
    bytes_ += alteration_bytes;
  }
}

void Assembler::close_batches() {
  for (Table* table : std::exchange(with_batches_, {})) {
    if (!table->batch.empty()) log_batch_.entries.emplace_back(table->batch.finish(table->logged_schema));
  }
}

}  // namespace logwake::mysql
