#include "connectors/postgres/source/assembler.h"

#include <algorithm>

#include <absl/time/time.h>
#include <fmt/format.h>

#include "connectors/postgres/binary.h"
#include "formats/cell_text.h"
#include "formats/tuple.h"

namespace logwake::postgres {
namespace {

using pgoutput::not_understood;

constexpr std::size_t change_overhead = 48;

}  // namespace

void Assembler::add(const pgoutput::Message& message) {
  std::visit([this](const auto& content) { on(content); }, message);
}

Stretch Assembler::finish() {
  for (Table* table : std::exchange(with_batches_, {})) close_batch(*table, table->heading);
  if (!begin_) stretch_.end = reached_.text();
  handed_over_ = reached_.lsn;
  transactions_.clear();
  bytes_ = 0;
  return std::exchange(stretch_, {});
}

void Assembler::on(const pgoutput::Keepalive& keepalive) {
  if (!begin_) reached_.lsn = std::max(reached_.lsn, keepalive.sent);
}

void Assembler::on(const pgoutput::Begin& begin) {
  if (begin_ && begin_->commit != begin.commit) throw not_understood("a transaction inside another");
  begin_ = begin;
  position_ = WalPosition{.timeline = reached_.timeline, .lsn = begin.commit + 1}.text();
}

void Assembler::on(const pgoutput::Commit& commit) {
  if (!begin_ || to_skip_ > 0) throw not_understood("a commit of a transaction that is not whole");
  reached_.lsn = commit.end;
  begin_.reset();
  seen_ = 0;
}

void Assembler::on(const pgoutput::Relation& relation) {
  Heading heading;
  std::vector<Enum> enums;
  for (const auto& attribute : relation.attributes) {
    const auto type = glossary_.type(attribute.type, attribute.modifier);
    if (type.is_enum) enums.emplace_back(heading.columns.size(), type.base);
    auto& column = heading.columns.emplace_back(type.column);
    column.name = attribute.name;
    column.key = attribute.in_identity;
  }
  just_described_ = relation.id;
  Table& table = tables_[relation.id];
  table.enums = std::move(enums);
  if (table.heading && table.heading->columns == heading.columns) return;
  close_batch(table, table.heading);
  table.source = {.name = {.space = std::string{relation.space}, .name = std::string{relation.name}},
                  .id = std::to_string(relation.id)};
  table.heading = std::make_shared<const Heading>(std::move(heading));
}

// A partition's changes come under its root's id. Before the first of them, the server describes both.
void Assembler::on(const pgoutput::Row& row) {
  const auto part = std::exchange(just_described_, std::nullopt).value_or(row.relation);
  Table& target = table(row.relation);
  if (!is_new()) return;
  Change change{.op = row.op};
  if (row.old_values) change.before = convert(*row.old_values, target, row.old_is_key, old_tuple_);
  if (row.new_values) change.document = convert(*row.new_values, target, false, new_tuple_);
  const bool respelled = row.new_values && has_lost_label(target, *row.new_values);
  if (part == row.relation && !respelled) {
    append(target, change);
    return;
  }
  close_batch(target, target.heading);
  append(target, change);
  close_batch(target,
              std::make_shared<const Heading>(target.heading->columns,
                                              part == row.relation ? "" : std::to_string(part), respelled));
}

// A label that was added, used and renamed between two looks at the catalog leaves no other trace.
bool Assembler::has_lost_label(Table& table, pgoutput::Values values) const {
  bool lost = false;
  for (std::size_t taken = 0; auto& [column, type, labels] : table.enums) {
    pgoutput::Value value{};
    for (; taken <= column; ++taken) value = values.take();
    if (value.is == pgoutput::Value::Is::text && labels.emplace(value.text).second &&
        !glossary_.has_label(type, std::string{value.text}))
      lost = true;
  }
  return lost;
}

void Assembler::on(const pgoutput::Truncate& truncate) {
  just_described_.reset();
  if (!is_new()) return;
  for (const auto id : truncate.relations) append(table(id), {.op = Op::truncate});
}

bool Assembler::is_new() {
  const bool is_new = to_skip_ == 0;
  is_new ? ++seen_ : --to_skip_;
  return is_new;
}

Assembler::Table& Assembler::table(std::uint32_t id) {
  const auto found = tables_.find(id);
  if (found == tables_.end()) throw not_understood("a change to a table that it has not described");
  return found->second;
}

std::string_view Assembler::convert(pgoutput::Values values, const Table& table, bool only_key,
                                    std::string& tuple) {
  using Is = pgoutput::Value::Is;
  if (values.count != table.heading->columns.size())
    throw not_understood("a row of another width than " + table.source.name.text());
  tuple.clear();
  for (const auto& column : table.heading->columns) {
    const auto [is, text] = values.take();
    if (is == Is::unchanged || (only_key && !column.key)) {
      tuple::put(tuple, tuple::Tag::unsent);
    } else if (const auto cell = is == Is::null ? Cell{} : parse_cell(text, column.type.kind, scratch_)) {
      tuple::append(tuple, *cell);
    } else {
      throw not_understood(fmt::format("a value of \"{}\" in {}", column.name, table.source.name.text()));
    }
  }
  return tuple;
}

void Assembler::append(Table& table, Change change) {
  if (!begin_) throw not_understood("a change outside a transaction");
  change.transaction = begin_->transaction;
  change.position = position_;
  change.time = (begin_->time / 1000) + (epoch_microseconds / 1000);
  if (!table.batch) with_batches_.push_back(&table);
  (table.batch ? *table.batch : table.batch.emplace(table.source)).append(change);
  bytes_ += change_overhead + change.document.value_or("").size() + change.before.value_or("").size();
  if (!transactions_.empty() && transactions_.back() == change.transaction) return;
  transactions_.push_back(change.transaction);
  stretch_.time = absl::ToChronoTime(absl::FromUnixMillis(change.time));
}

void Assembler::close_batch(Table& table, std::shared_ptr<const Heading> heading) {
  if (table.batch) stretch_.entries.emplace_back(table.batch->finish(std::move(heading)));
  table.batch.reset();
}

}  // namespace logwake::postgres
