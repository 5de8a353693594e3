#include "encoders/debezium/struct_writer.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "formats/debezium/java_text.h"
#include "formats/debezium/schema_writer.h"
#include "formats/number.h"
#include "model/tuple.h"

namespace logwake {

StructWriter::StructWriter(const TableMapping& mapping) {
  const SourceSchema& schema = *mapping.source_schema;
  for (const auto& column : schema.columns) {
    columns_.emplace_back(&column, debezium::FieldFormat::of(column),
                          schema.wants(column.id) ? debezium::json_string(column.name) + ':' : "",
                          column.declaration.required ? debezium::filler(column) : "null");
  }
  for (const int id : schema.key) key_.push_back(columns_[schema.index_of(id)]);
}

std::vector<std::string> StructWriter::fields_of(const std::vector<Member>& members, bool all_optional) {
  std::vector<std::string> texts;
  for (const auto& [column, format, label, filler] : members) {
    if (!label.empty())
      texts.push_back(debezium::column_field(*column, all_optional || !column->declaration.required));
  }
  return texts;
}

bool StructWriter::write(std::string& out, std::string_view tuple, const std::vector<Member>& members,
                         ExactValuesHeader::Values& exact) {
  bool suits_schema = true;
  for (char separator = '{'; const auto& [column, format, label, filler] : members) {
    const bool is_sent = !tuple::skip_unsent(tuple);
    const Cell cell = is_sent ? tuple::take_cell(tuple) : Cell{};
    if (label.empty()) continue;
    (out += std::exchange(separator, ',')) += label;
    if (!is_sent) exact[column->name].reset();
    if (!is_sent && !format.is_list &&
        (format.kind == Kind::text || format.kind == Kind::json ||
         format.field_type == debezium::FieldType::bytes)) {
      debezium::encode(out, debezium::unavailable, format);
    } else if (std::holds_alternative<std::monostate>(cell)) {
      out += "null";
      suits_schema = suits_schema && !column->declaration.required;
    } else if (const auto fit = debezium::encode(out, cell, format); fit != debezium::Fit::exact) {
      if (fit == debezium::Fit::none) out += filler;
      exact.add(column->name, cell, column->type.kind);
    }
  }
  out += '}';
  return suits_schema;
}

void StructWriter::require_distinct(const ExactValuesHeader::Values& lost, const TableName& table) const {
  for (const auto& member : key_) {
    const auto value = lost.find(member.column->name);
    const auto field_type = member.format.field_type;
    if (value == lost.end() || field_type == debezium::FieldType::wrapped_int64 ||
        (field_type == debezium::FieldType::variable_decimal && number::parts(value->second.value_or(""))))
      continue;
    throw ambiguous_key(
        fmt::format(R"(the value {} of the key column "{}")", value->second.value_or(""), value->first),
        table);
  }
}

bool StructWriter::filler(std::string& out, std::string_view key) const {
  std::vector<tuple::MaybeCell> cells;
  tuple::split(key, cells);
  for (char separator = '{'; const auto& member : columns_) {
    if (member.label.empty()) continue;
    (out += std::exchange(separator, ',')) += member.label;
    const auto part =
        static_cast<std::size_t>(std::ranges::find(key_, member.column, &Member::column) - key_.begin());
    const Cell cell = part < cells.size() ? cells[part].value_or(Cell{}) : Cell{};
    if (cell == Cell{} || debezium::encode(out, cell, member.format) == debezium::Fit::none)
      out += member.filler;
  }
  out += '}';
  return true;
}

Error ambiguous_key(std::string_view key, const TableName& table) {
  return {Remedy::intervene,
          fmt::format("Debezium's format cannot tell {} of {} from another", key, table.text()),
          "leave the table out, and write it with a pipeline of another name that has sink.format: json or "
          "--mode changelog"};
}

bool encodes_alike(const SourceSchema& before, const SourceSchema& after) {
  return std::ranges::all_of(after.columns, [&](const Column& column) {
    const Column* was = before.find(column.id);
    if (was == nullptr || !after.wants(column.id)) return true;
    const auto old = debezium::FieldFormat::of(*was);
    const auto now = debezium::FieldFormat::of(column);
    return old.field_type == now.field_type && old.size == now.size;
  });
}

}  // namespace logwake
