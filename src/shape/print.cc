#include "shape/print.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include "formats/bson/json.h"
#include "formats/number.h"
#include "formats/text.h"
#include "formats/tuple.h"
#include "shape/documents.h"
#include "shape/keys.h"
#include "shape/messages/print.h"
#include "shape/names.h"
#include "shape/print_lines.h"
#include "shape/shape.h"
#include "shape/tuples/objects.h"

namespace logwake {
namespace {

constexpr char foreign = Print::foreign;

// Equal values get equal cells.
Cell settled(const Cell& cell, Kind kind) {
  const auto* text = std::get_if<std::string_view>(&cell);
  return text != nullptr && kind == Kind::decimal ? number::without_trailing_zeros(*text) : cell;
}

// The hash of a double would take 0 and -0 for the same.
std::uint64_t digest_of(std::uint64_t name, const Cell& cell) {
  const auto* real = std::get_if<double>(&cell);
  if (real == nullptr) return absl::HashOf(name, cell);
  return absl::HashOf(name, std::isnan(*real) ? -1 : std::bit_cast<std::int64_t>(*real));
}

void finish(Print& print, const Layout& layout) {
  if (layout.form.keyless) print.key = fmt::format("{}{:016x}", foreign, print.digest);
}

void read_change(Print& print, const Cell& op, const Cell& sequence) {
  const auto* letter = std::get_if<std::string_view>(&op);
  print.op =
      letter != nullptr && (*letter == "d" || *letter == "t") ? static_cast<Op>(letter->front()) : Op::copy;
  const auto* number = std::get_if<std::int64_t>(&sequence);
  print.ordinal = number == nullptr ? 1 : static_cast<std::uint64_t>(std::max(*number, 1L));
}

void print_table(const Layout& layout, const Rows& rows, Depth depth,
                 const std::function<void(Print&)>& take) {
  const auto& columns = layout.schema.columns;
  const auto index_of = [&](int id) {
    return static_cast<std::size_t>(layout.schema.find(id) - columns.data());
  };
  std::vector<std::size_t> key_columns;
  for (const auto& column : layout.identifying()) key_columns.push_back(index_of(column.id));

  // Names count, and NULLs do not, so that a new column leaves the digests of old rows as they were.
  std::map<std::size_t, std::uint64_t> compared;
  for (const auto& column : columns) compared[index_of(column.id)] = absl::HashOf(column.name);
  std::map<std::string_view, std::size_t> own;
  for (const auto& field : layout.own) {
    own[field.name] = index_of(field.column);
    if (field.name == extra_column) continue;
    compared.erase(index_of(field.column));
    compared.erase(index_of(field.raw.value_or(field.column)));
  }
  for (const auto column : key_columns) compared.erase(column);
  for (const int id : layout.form.tuples ? layout.spare : std::set<int>{}) compared.erase(index_of(id));
  const std::vector<std::pair<std::size_t, std::uint64_t>> values{std::from_range, compared};

  const auto op_column = own[meta::op];
  const auto sequence_column = own[meta::sequence];

  Print print;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    print.key.clear();
    print.digest = 0;
    print.columns.clear();
    for (const auto column : key_columns)
      tuple::append(print.key, settled(rows.at(row, column), columns[column].type.kind));
    for (const auto& [column, name] : values) {
      const Cell cell = settled(rows.at(row, column), columns[column].type.kind);
      if (std::holds_alternative<std::monostate>(cell)) continue;
      const auto digest = digest_of(name, cell);
      print.digest += digest;
      if (depth == Depth::columns) print.columns[columns[column].name] = digest;
    }
    if (layout.form.changelog) read_change(print, rows.at(row, op_column), rows.at(row, sequence_column));
    finish(print, layout);
    take(print);
  }
}

bool keeps_types(const Layout& layout, const Layout& grown) {
  return layout.identifying() == grown.identifying() &&
         std::ranges::all_of(layout.fields, [&](const Field& field) {
           return field.seen == Seen{} ||
                  layout.schema.find(field.column)->type == grown.schema.find(field.column)->type;
         });
}

}  // namespace

void print_rows(const Layout& layout, const Rows& rows, Depth depth,
                const std::function<void(Print&)>& take) {
  if (!layout.form.whole()) {
    print_table(layout, rows, depth, take);
    return;
  }
  if (layout.form.is_framed()) {
    print_messages(layout, rows, depth, [&](Print& print) {
      finish(print, layout);
      take(print);
    });
    return;
  }
  LinePrinter printer{layout, depth};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto whole = std::get<std::string_view>(rows.at(row, layout.schema.columns.size() - 1));
    Print print =
        layout.form.lines ? printer.read(whole) : print_document(layout, bson::Document{whole}, depth);
    finish(print, layout);
    take(print);
  }
}

void print_documents(const Layout& layout, std::span<const Change> documents, const Limits& limits,
                     Depth depth, const std::function<void(const Print&, const Change&)>& take) {
  Layout grown = layout;
  const auto shaped = shape(grown, documents, limits, 0, Purpose::compare);
  // A document that would widen a column must not change how its neighbours are spelled.
  if (layout.used && documents.size() > 1 && !keeps_types(layout, grown)) {
    print_documents(layout, documents.first(documents.size() / 2), limits, depth, take);
    print_documents(layout, documents.subspan(documents.size() / 2), limits, depth, take);
    return;
  }
  const bool key_fits = layout.identifying() == grown.identifying();
  print_rows(grown, shaped.rows, depth, [&, document = documents.begin()](const Print& print) mutable {
    const Change& change = *document++;
    take(key_fits ? print : Print{.key = fmt::format("{}{}", foreign, change.key), .digest = print.digest},
         change);
  });
}

Rows key_cells(const Layout& layout, std::span<const std::string_view> keys, std::size_t width) {
  const auto columns = layout.identifying();
  RowsBuilder rows{std::span{columns}.first(width)};
  for (auto key : keys) {
    if (key.starts_with(foreign)) continue;
    for (std::size_t column = 0; column < width; ++column) rows.set(column, tuple::take_cell(key));
    rows.end_row();
  }
  return rows.finish();
}

std::optional<std::string> source_key(const Layout& layout, std::string_view key) {
  if (layout.form.is_framed()) return source_key_of_message(layout, key);
  if (layout.form.lines) return LinePrinter::source_key(layout, key);
  const Rows cells = key_cells(layout, {&key, 1}, layout.identifying().size());
  return cells.size() == 0 ? std::nullopt : source_key_of(layout, cells);
}

std::string describe_key(const Layout& layout, std::string_view key, std::string_view source_key) {
  std::string json;
  if (!source_key.empty()) {
    layout.form.tuples ? ObjectWriter{layout}.key(json, source_key)
                       : void(append_json(json, bson::Document{source_key}, bson::JsonStyle::exact));
    return json;
  }
  constexpr std::size_t max_bytes = 200;
  Cell cell = key.substr(1);
  if (!key.starts_with(foreign)) cell = tuple::take_cell(key);
  const auto* bytes = std::get_if<std::string_view>(&cell);
  bson::append_json_string(json, text::prefix(text::cleaned(bytes == nullptr ? "" : *bytes), max_bytes));
  return json;
}

}  // namespace logwake
