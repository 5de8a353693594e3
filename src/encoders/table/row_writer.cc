#include "encoders/table/row_writer.h"

#include "model/read_later_columns.h"

namespace logwake {

RowWriter::RowWriter(TableMapping& mapping, const SinkLimits& limits) : mapping_{mapping}, limits_{limits} {
  add_new_columns();
}

void RowWriter::set_raw(Field& field, std::string_view json) {
  const int raw = mapping_.raw_column(field, limits_);
  add_new_columns();
  set(raw, json);
  ++raw_values_;
}

Field& RowWriter::own(std::string_view name, Kind kind) {
  Field& field = mapping_.own_field(name, kind, limits_);
  add_new_columns();
  return field;
}

void RowWriter::set_change(const Change& change, std::int64_t sequence) {
  const char op = static_cast<char>(change.op);
  set(own(meta::op, Kind::text).column, std::string_view{&op, 1});
  set(own(meta::sequence, Kind::int64).column, sequence);
  set(own(meta::time, Kind::instant).column, change.time * 1000);
  set(own(meta::position, Kind::text).column, change.position);
  if (!change.read_later.empty())
    set(own(meta::read_later, Kind::text).column, std::string_view{read_later::to_json(change.read_later)});
}

void RowWriter::add_new_columns() {
  indexes_.resize(static_cast<std::size_t>(mapping_.last_column_id) + 1);
  for (; width_ < mapping_.schema.columns.size(); ++width_)
    indexes_[static_cast<std::size_t>(mapping_.schema.columns[width_].id)] = width_;
}

}  // namespace logwake
