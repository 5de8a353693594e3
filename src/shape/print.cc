#include "shape/print.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include "formats/bson/builder.h"
#include "formats/bson/json.h"
#include "formats/json_object.h"
#include "formats/number.h"
#include "formats/text.h"
#include "shape/id.h"
#include "shape/keys.h"
#include "shape/lines.h"
#include "shape/names.h"
#include "shape/shape.h"

namespace logwake {
namespace {

// Starts a key that is in none of the sink's own forms.
constexpr char foreign = '?';

// Equal values get equal cells.
Cell settled(const Cell& cell, Kind kind) {
  if (const auto* real = std::get_if<double>(&cell)) {
    return std::isnan(*real) ? -1 : std::bit_cast<std::int64_t>(*real);
  }
  const auto* text = std::get_if<std::string_view>(&cell);
  return text != nullptr && kind == Kind::decimal ? number::without_trailing_zeros(*text) : cell;
}

void append_cell(std::string& key, const Cell& cell) {
  key += static_cast<char>(cell.index());
  std::uint64_t word = 0;
  const auto* text = std::get_if<std::string_view>(&cell);
  if (text != nullptr) word = text->size();
  if (const auto* flag = std::get_if<bool>(&cell)) word = *flag ? 1 : 0;
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) word = static_cast<std::uint64_t>(*integer);
  key.append(reinterpret_cast<const char*>(&word), sizeof word);
  if (text != nullptr) key += *text;
}

Cell take_cell(std::string_view& key, Kind kind) {
  const char index = key.at(0);
  std::uint64_t word = 0;
  key.copy(reinterpret_cast<char*>(&word), sizeof word, 1);
  key = key.substr(1 + sizeof word);
  if (std::cmp_equal(+index, Cell{}.index())) return {};
  if (kind == Kind::boolean) return word != 0;
  if (kind == Kind::float64) return std::bit_cast<double>(word);
  if (std::cmp_equal(+index, Cell{std::int64_t{}}.index())) return static_cast<std::int64_t>(word);
  return std::exchange(key, key.substr(word)).substr(0, word);
}

void finish(Print& print, const Layout& layout) {
  if (layout.form.keyless) print.key = fmt::format("{}{:016x}", foreign, print.digest);
}

void print_table(const Layout& layout, const Rows& rows, Depth depth,
                 const std::function<void(const Print&)>& take) {
  const auto& columns = layout.schema.columns;
  const auto index_of = [&](int id) {
    return static_cast<std::size_t>(layout.schema.find(id) - columns.data());
  };
  std::vector<std::size_t> key_columns;
  for (const auto& column : layout.identifying()) key_columns.push_back(index_of(column.id));

  // Names count, and NULLs do not, so that a new column leaves the digests of old rows as they were.
  std::map<std::size_t, std::uint64_t> compared;
  for (const auto& column : columns) compared[index_of(column.id)] = absl::HashOf(column.name);
  std::optional<std::size_t> op_column;
  for (const auto& field : layout.own) {
    if (field.name == meta::op) op_column = index_of(field.column);
    if (field.name == extra_column) continue;
    compared.erase(index_of(field.column));
    compared.erase(index_of(field.raw.value_or(field.column)));
  }
  for (const auto column : key_columns) compared.erase(column);
  const std::vector<std::pair<std::size_t, std::uint64_t>> values{std::from_range, compared};

  Print print;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    print.key.clear();
    print.digest = 0;
    print.columns.clear();
    for (const auto column : key_columns)
      append_cell(print.key, settled(rows.at(row, column), columns[column].type.kind));
    for (const auto& [column, name] : values) {
      const Cell cell = settled(rows.at(row, column), columns[column].type.kind);
      if (std::holds_alternative<std::monostate>(cell)) continue;
      const auto digest = absl::HashOf(name, cell);
      print.digest += digest;
      if (depth == Depth::columns) print.columns[columns[column].name] = digest;
    }
    const Cell op = op_column ? rows.at(row, *op_column) : Cell{};
    const auto* letter = std::get_if<std::string_view>(&op);
    print.op =
        letter != nullptr && (*letter == "d" || *letter == "t") ? static_cast<Op>(letter->front()) : Op::copy;
    finish(print, layout);
    take(print);
  }
}

class LineReader {
 public:
  LineReader(const Layout& layout, Depth depth) : layout_{layout}, depth_{depth} {}

  Print read(std::string_view line) {
    const auto members = outer_.split(line);
    const auto member = [&](std::string_view name) { return find(members, name); };
    Print print;
    std::string_view row = line;
    std::string_view id;
    if (layout_.form.changelog) {
      row = member("after");
      id = find(inner_.split(member("key")), id_column);
      if (member("op") == R"("d")") print.op = Op::remove;
      if (member("op") == R"("t")") print.op = Op::truncate;
    } else {
      id = member(id_column);
      if (member(deleted_mark) == "true") print.op = Op::remove;
      if (member(truncated_mark) == "true") print.op = Op::truncate;
    }
    // A line that cannot be read stands for a row that the source lacks.
    if (!layout_.form.keyless)
      print.key = key_of_json(id).value_or(fmt::format("{}{}", foreign, id.empty() ? line : id));
    print.digest = absl::HashOf(row);
    if (depth_ == Depth::columns) {
      for (const auto& [name, value] : inner_.split(row))
        print.columns[std::string{name}] = absl::HashOf(value);
    }
    finish(print, layout_);
    return print;
  }

 private:
  static std::string_view find(std::span<const JsonObjectReader::Member> members, std::string_view name) {
    const auto found = std::ranges::find(members, name, &JsonObjectReader::Member::name);
    return found == members.end() ? std::string_view{} : found->value;
  }

  const Layout& layout_;
  Depth depth_;
  JsonObjectReader outer_;
  JsonObjectReader inner_;
};

bool keeps_types(const Layout& layout, const Layout& grown) {
  return layout.identifying() == grown.identifying() &&
         std::ranges::all_of(layout.fields, [&](const Field& field) {
           return field.seen == Seen{} ||
                  layout.schema.find(field.column)->type == grown.schema.find(field.column)->type;
         });
}

}  // namespace

void print_rows(const Layout& layout, const Rows& rows, Depth depth,
                const std::function<void(const Print&)>& take) {
  if (!layout.form.lines) {
    print_table(layout, rows, depth, take);
    return;
  }
  LineReader reader{layout, depth};
  for (std::size_t row = 0; row < rows.size(); ++row)
    take(reader.read(std::get<std::string_view>(rows.at(row, 0))));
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
    for (std::size_t column = 0; column < width; ++column)
      rows.set(column, take_cell(key, columns[column].type.kind));
    rows.end_row();
  }
  return rows.finish();
}

std::optional<std::string> source_key(const Layout& layout, std::string_view key) {
  if (layout.form.lines)
    return bson::Document::is_well_formed(key) ? std::optional{std::string{key}} : std::nullopt;
  const Rows cells = key_cells(layout, {&key, 1}, layout.identifying().size());
  if (cells.size() == 0 || std::holds_alternative<std::monostate>(cells.at(0, 0))) return std::nullopt;
  return source_keys(layout, cells).front();
}

std::string describe_key(const Layout& layout, std::string_view key, std::string_view source_key) {
  std::string json;
  if (!source_key.empty()) {
    append_json(json, bson::Document{source_key}, bson::JsonStyle::exact);
    return json;
  }
  constexpr std::size_t max_bytes = 200;
  Cell cell = key.substr(1);
  if (!key.starts_with(foreign)) cell = take_cell(key, layout.identifying().front().type.kind);
  const auto* bytes = std::get_if<std::string_view>(&cell);
  bson::append_json_string(json, text::prefix(text::cleaned(bytes == nullptr ? "" : *bytes), max_bytes));
  return json;
}

}  // namespace logwake
