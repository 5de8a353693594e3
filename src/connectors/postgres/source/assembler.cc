#include "connectors/postgres/source/assembler.h"

#include <algorithm>
#include <ranges>

#include <absl/time/time.h>
#include <fmt/format.h>

#include "connectors/postgres/binary_format.h"
#include "connectors/postgres/source/names_in_values.h"
#include "connectors/postgres/source/parse_value_text.h"
#include "formats/cell_text.h"
#include "model/tuple.h"

namespace logwake::postgres {
namespace {

using pgoutput::not_understood;

constexpr std::size_t change_overhead = 48;

std::string position_of(const pgoutput::Begin& transaction, std::uint32_t timeline) {
  return WalPosition{.timeline = timeline, .lsn = transaction.commit + 1}.text();
}

std::string in_parents_columns(std::string_view row, const std::vector<std::size_t>& column_order,
                               std::optional<std::int64_t> origin) {
  std::vector<tuple::MaybeCell> slots;
  tuple::split(row, slots);
  std::string mapped;
  for (const auto index : column_order) tuple::append_maybe_cell(mapped, slots[index]);
  if (origin) tuple::append(mapped, *origin);
  return mapped;
}

}  // namespace

Assembler::Assembler(WalPosition from, CatalogLookup catalog)
    : reached_{from}, handed_over_{from.lsn}, catalog_{std::move(catalog)} {
  if (!reached_.last) reached_.last = LastCommit{.lsn = from.lsn};
}

void Assembler::add(const pgoutput::Message& message) {
  std::visit([this](const auto& content) { on(content); }, message);
}

bool Assembler::check_partitions(
    const std::function<std::optional<bool>(const PartitionWrites&)>& has_lost_rows) {
  for (; !committed_writes_.empty(); committed_writes_.pop_back()) {
    const PartitionWrites& writes = committed_writes_.back();
    const auto has_lost = has_lost_rows(writes);
    if (!has_lost) return false;
    if (*has_lost) ask_for_resync(relation(writes.table).source, writes.begin);
  }
  return true;
}

LogBatch Assembler::finish() {
  for (Output* output : std::exchange(with_batches_, {})) close_batch(*output);
  if (!begin_) log_batch_.end = reached_.text();
  handed_over_ = reached_.lsn;
  transactions_.clear();
  bytes_ = 0;
  ++log_batches_;
  return std::exchange(log_batch_, {});
}

void Assembler::on(const pgoutput::Keepalive& keepalive) {
  if (!begin_) reached_.lsn = std::max(reached_.lsn, keepalive.sent);
}

void Assembler::on(const pgoutput::Begin& begin) {
  if (begin_ && begin_->commit != begin.commit) throw not_understood("a transaction inside another");
  begin_ = begin;
  position_ = position_of(begin, reached_.timeline);
}

void Assembler::on(const pgoutput::Commit& commit) {
  if (!begin_ || to_skip_ > 0) throw not_understood("a commit of a transaction that is not whole");
  reached_.lsn = commit.end;
  if (seen_ > 0) reached_.last = LastCommit{.lsn = begin_->commit, .time = begin_->time};
  for (auto& writes : open_writes_ | std::views::values) {
    if (writes.inserts > 0) committed_writes_.push_back(std::move(writes));
  }
  open_writes_.clear();
  begin_.reset();
  seen_ = 0;
}

void Assembler::on(const pgoutput::Relation& described) {
  Relation relation{
      .source = {.name = {.space = std::string{described.space}, .name = std::string{described.name}},
                 .id = std::to_string(described.id)},
      .id = described.id,
      .attributes = described.attributes,
      .types_log_batch = log_batches_};
  std::vector<Column> columns;
  for (auto& attribute : relation.attributes) {
    const auto& type = relation.types.emplace_back(catalog_.type(attribute.type, attribute.modifier));
    relation.has_symbols = relation.has_symbols || type.format != nullptr;
    auto& column = columns.emplace_back(type.column);
    column.name = std::exchange(attribute.name, {});
    column.key = attribute.in_identity;
  }
  // A new column may be the child's own, which only the catalog can tell.
  for (const auto& hierarchy : catalog_.hierarchies->with_member(relation.source.id)) {
    if (map_columns(*hierarchy, relation.source.id, columns).has_unknown_columns)
      catalog_.refresh_hierarchy(hierarchy->parent.id);
  }
  relation.columns = std::make_shared<const std::vector<Column>>(std::move(columns));
  relations_[described.id] = std::move(relation);
  just_described_ = described.id;
}

// A partition's changes come under its root's id. Before the first of them, the server describes both.
void Assembler::on(const pgoutput::Row& row) {
  const auto part = std::exchange(just_described_, std::nullopt).value_or(row.relation);
  Relation& target = relation(row.relation);
  if (!is_new()) return;
  Change change{.op = row.op};
  try {
    if (row.old_values) change.before = convert(*row.old_values, target, row.old_is_key, old_tuple_);
    if (row.new_values) change.after = convert(*row.new_values, target, false, new_tuple_);
  } catch (const Error& error) {
    for (const Route& route : routes_of(target))
      ask_for_resync(route.output->batch.table(), open_transaction(), error);
    return;
  }
  for (Route& route : routes_of(target)) {
    if (part != row.relation) enter_partition(row.relation, part, route);
    route.hierarchy ? add_to_parent(route, target, change, row.new_values)
                    : add_to_route(route, target, change, row.new_values);
  }
  old_tuple_.clear();
  new_tuple_.clear();
  if (const auto writes = open_writes_.find(row.relation);
      writes != open_writes_.end() && row.op == Op::insert)
    ++writes->second.inserts;
}

// A child's TRUNCATE takes only some of its parent's rows, and no change can say which.
void Assembler::on(const pgoutput::Truncate& truncate) {
  just_described_.reset();
  if (!is_new()) return;
  std::map<const Output*, std::size_t> members;
  for (const auto id : truncate.relations) {
    for (const Route& route : routes_of(relation(id))) ++members[route.output];
  }
  for (const auto id : truncate.relations) {
    for (Route& route : relation(id).routes) {
      const auto truncated = members.extract(route.output);
      if (!truncated) continue;
      if (route.hierarchy && truncated.mapped() < route.hierarchy->members.size()) {
        ask_for_resync(route.hierarchy->parent, open_transaction());
      } else {
        Change change{.op = Op::truncate};
        add_to_route(route, relation(id), change, std::nullopt);
      }
    }
  }
}

bool Assembler::is_new() {
  const bool is_new = to_skip_ == 0;
  is_new ? ++seen_ : --to_skip_;
  return is_new;
}

const pgoutput::Begin& Assembler::open_transaction() const {
  if (!begin_) throw not_understood("a change outside a transaction");
  return *begin_;
}

Assembler::Relation& Assembler::relation(std::uint32_t id) {
  const auto found = relations_.find(id);
  if (found == relations_.end()) throw not_understood("a change to a table that it has not described");
  return found->second;
}

// A child's changes also go out under its own id, in case the pipeline still has it as a table of its own.
std::vector<Assembler::Route>& Assembler::routes_of(Relation& relation) {
  const auto version = catalog_.hierarchies->version();
  if (std::exchange(relation.routes_version, version) == version) return relation.routes;
  relation.routes.clear();
  bool is_parent = false;
  for (const auto& hierarchy : catalog_.hierarchies->with_member(relation.source.id)) {
    auto mapping = map_columns(*hierarchy, relation.source.id, *relation.columns);
    const bool is_its_own = hierarchy->parent.id == relation.source.id;
    is_parent = is_parent || is_its_own;
    relation.routes.push_back(
        {.output = &output_of(hierarchy->parent),
         .columns = std::make_shared<const std::vector<Column>>(std::move(mapping.columns)),
         .hierarchy = hierarchy,
         .column_order = std::move(mapping.column_order),
         .part = is_its_own ? "" : relation.source.id});
  }
  if (!is_parent)
    relation.routes.push_back({.output = &output_of(relation.source), .columns = relation.columns});
  return relation.routes;
}

Assembler::Output& Assembler::output_of(const SourceTable& table) {
  Output& output = outputs_[table.id];
  if (output.batch.table() == table) return output;
  close_batch(output);
  output.batch = BatchBuilder{table};
  return output;
}

void Assembler::enter_partition(std::uint32_t table, std::uint32_t partition, Route& route) {
  const Relation& part = relation(partition);
  route.part = part.source.id;
  auto& writes = open_writes_.try_emplace(table, table, open_transaction()).first->second;
  writes.inserts_before.try_emplace(partition, writes.inserts);

  // The pipeline may have the partition as its own table, which misses the changes made while attached.
  ask_for_resync(part.source, open_transaction());

  // A partition's own replica identity decides which old values are logged, whatever its root's says.
  const auto is_unlogged = [&](const Column& column) {
    const auto own = std::ranges::find(*part.columns, column.name, &Column::name);
    return column.key && own != part.columns->end() && !own->key;
  };
  if (std::ranges::any_of(*route.columns, is_unlogged))
    ask_for_resync(route.output->batch.table(), open_transaction());
}

std::string_view Assembler::convert(pgoutput::Values values, const Relation& relation, bool only_key,
                                    ByteBuffer& tuple) {
  using Is = pgoutput::Value::Is;
  if (values.count != relation.columns->size())
    throw not_understood("a row of another width than " + relation.source.name.text());
  tuple.truncate(0);
  std::string amount;
  for (auto type = relation.types.begin(); const auto& column : *relation.columns) {
    auto [is, text] = values.take();
    if (const auto scale = type++->money_scale) text = amount = money_as_numeric(text, *scale);
    if (is == Is::unchanged || (only_key && !column.key)) {
      tuple::put(tuple, tuple::Tag::unsent);
    } else if (is == Is::null) {
      tuple::put(tuple, tuple::Tag::null);
    } else if (!append_parsed(tuple, text, column.type.kind, scratch_)) {
      throw not_understood(fmt::format("a value of \"{}\" in {}", column.name, relation.source.name.text()));
    }
  }
  return tuple.view();
}

void Assembler::add_to_parent(Route& route, Relation& relation, Change change,
                              const std::optional<pgoutput::Values>& values) {
  const auto origin = route.hierarchy->has_origin ? std::optional<std::int64_t>{relation.id} : std::nullopt;
  std::string before;
  std::string after;
  if (change.before) change.before = before = in_parents_columns(*change.before, route.column_order, origin);
  if (change.after) change.after = after = in_parents_columns(*change.after, route.column_order, origin);
  add_to_route(route, relation, change, values);
}

// The first change from a part has a batch of its own, whose logged schema names that part.
void Assembler::add_to_route(Route& route, Relation& relation, Change& change,
                             const std::optional<pgoutput::Values>& values) {
  Output& output = *route.output;
  const bool names_part = !route.part.empty();
  if (names_part) close_batch(output);
  use_columns(output, route.columns);
  if (values && relation.has_symbols) note_symbols(relation, *values, route);
  append(output, change, open_transaction(), position_);
  if (!names_part) return;
  output.logged_schema.part = std::exchange(route.part, {});
  close_batch(output);
}

void Assembler::note_symbols(Relation& relation, pgoutput::Values values, const Route& route) {
  // The log does not describe a table again when one of its composite types gets other fields.
  const bool may_be_stale = std::exchange(relation.types_log_batch, log_batches_) != log_batches_;
  const TakeSymbol take = [&](const TextFormat& format, std::string_view text) {
    note_symbol(format, text, *route.output);
  };
  for (std::size_t index = 0; index < relation.types.size(); ++index) {
    const auto [is, text] = values.take();
    auto& format = relation.types[index].format;
    if (format && may_be_stale)
      format = catalog_.type(relation.attributes[index].type, relation.attributes[index].modifier).format;
    if (format && is == pgoutput::Value::Is::text &&
        (!route.hierarchy || std::ranges::contains(route.column_order, index)))
      find_symbols(*format, text, take);
  }
}

// A label or a table that got its name after the row was written is not the one that the row has.
void Assembler::note_symbol(const TextFormat& format, std::string_view text, Output& output) {
  const auto transaction = open_transaction().transaction;
  const auto [entry, is_first] = symbols_[format.type].try_emplace(text);
  auto& [key, renamed_by] = entry->second;
  if (is_first) key = symbol_key(format.type, text);
  if (is_first && (format.form == TextFormat::Form::label || format.type == type_id::regclass))
    renamed_by = catalog_.later_rename(format.type, entry->first, transaction);
  if (renamed_by && static_cast<std::int32_t>(*renamed_by - transaction) <= 0) renamed_by.reset();
  if (renamed_by) ask_for_resync(output.batch.table(), open_transaction());
  output.logged_schema.symbols.insert(key);
}

// The request takes the form of a change with no row, under a logged schema that no table has.
void Assembler::ask_for_resync(const SourceTable& table, const pgoutput::Begin& transaction,
                               const std::optional<Error>& fault) {
  Output& output = output_of(table);
  if (std::exchange(output.resync_asked_at, transaction.commit) == transaction.commit) return;
  close_batch(output);
  const auto columns = std::exchange(output.columns, std::make_shared<const std::vector<Column>>());
  output.logged_schema.asks_for_resync = true;
  output.logged_schema.fault = fault;
  Change request{.op = Op::update};
  append(output, request, transaction, position_of(transaction, reached_.timeline));
  close_batch(output);
  output.columns = columns;
}

void Assembler::use_columns(Output& output, const Columns& columns) {
  if (output.columns == columns) return;
  if (output.columns && *output.columns != *columns) close_batch(output);
  output.columns = columns;
}

void Assembler::append(Output& output, Change& change, const pgoutput::Begin& transaction,
                       std::string_view position) {
  change.transaction = transaction.transaction;
  change.position = position;
  change.time = (transaction.time / 1000) + (epoch_microseconds / 1000);
  if (output.batch.empty()) with_batches_.push_back(&output);
  output.batch.append(change);
  bytes_ += change_overhead + change.after.value_or("").size() + change.before.value_or("").size();
  if (!transactions_.empty() && transactions_.back() == change.transaction) return;
  transactions_.push_back(change.transaction);
  const auto time = absl::ToChronoTime(absl::FromUnixMillis(change.time));
  log_batch_.time = std::max(time, log_batch_.time.value_or(time));
}

void Assembler::close_batch(Output& output) {
  if (output.batch.empty()) return;
  output.logged_schema.columns = *output.columns;
  log_batch_.entries.emplace_back(
      output.batch.finish(std::make_shared<const LoggedSchema>(std::exchange(output.logged_schema, {}))));
}

}  // namespace logwake::postgres
