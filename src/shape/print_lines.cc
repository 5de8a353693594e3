#include "shape/print_lines.h"

#include <algorithm>

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include "formats/bson/builder.h"
#include "formats/tuple.h"
#include "shape/id.h"
#include "shape/lines.h"
#include "shape/names.h"
#include "shape/tuples/objects.h"

namespace logwake {
namespace {

// A key has the path for a name, and a document has it nested.
std::string value_at(JsonMembers members, std::string_view path) {
  const auto dot = path.find('.');
  if (const auto value = members.find(path); !value.empty() || dot == std::string_view::npos)
    return std::string{value.empty() ? "null" : value};
  return value_at(JsonObjectReader{}.split(members.find(path.substr(0, dot))), path.substr(dot + 1));
}

}  // namespace

LinePrinter::LinePrinter(const Layout& layout, Depth depth) : layout_{layout}, depth_{depth} {
  if (layout.form.tuples) key_names_ = ObjectWriter{layout}.key_names();
}

Print LinePrinter::read(std::string_view line) {
  const auto members = outer_.split(line);
  const bool changelog = layout_.form.changelog;
  const auto is = [&](std::string_view op, std::string_view mark) {
    return changelog ? members.find("op") == op : members.find(mark) == "true";
  };
  Print print;
  if (is(R"("d")", deleted_mark)) print.op = Op::remove;
  if (is(R"("t")", truncated_mark)) print.op = Op::truncate;
  if (!layout_.form.keyless)
    print.key = key_in(changelog ? inner_.split(members.find("key")) : members, line);
  digest(print, changelog ? members.find(print.op == Op::remove ? "before" : "after") : line);
  return print;
}

// For a SQL table, a tuple of the key's JSON texts.
std::string LinePrinter::key_in(JsonMembers members, std::string_view line) const {
  if (!layout_.form.tuples) {
    const auto id = members.find(id_column);
    const auto id_key = key_of_json(id);
    if (!id_key) return fmt::format("{}{}", Print::foreign, id.empty() ? line : id);
    if (layout_.shard_key.empty()) return *id_key;
    bson::Builder key{bson::Document{*id_key}};
    for (const auto& path : layout_.shard_key) {
      const auto part = key_of_json(value_at(members, path));
      part ? key.add(path, bson::Document{*part}.first()) : key.add(path, bson::Null{});
    }
    return std::string{key.view().bytes()};
  }
  std::string key;
  for (const auto& name : key_names_) tuple::append(key, members.find(name));
  return key;
}

// In a SQL row NULLs do not count, as lines that are older than a column lack it.
void LinePrinter::digest(Print& print, std::string_view row) {
  const bool tuples = layout_.form.tuples;
  if (!tuples) print.digest = absl::HashOf(row);
  if (!tuples && depth_ == Depth::rows) return;
  for (const auto& [name, value] : inner_.split(row)) {
    if (tuples && (value == "null" || (name == deleted_mark && !layout_.form.changelog))) continue;
    if (tuples) print.digest += absl::HashOf(name, value);
    if (depth_ == Depth::columns) print.columns[std::string{name}] = absl::HashOf(value);
  }
}

std::optional<std::string> LinePrinter::source_key(const Layout& layout, std::string_view key) {
  if (!layout.form.tuples)
    return bson::Document::is_well_formed(key) ? std::optional{std::string{key}} : std::nullopt;
  std::string cells;
  std::string scratch;
  for (const int id : layout.definition->key) {
    const auto json = std::get<std::string_view>(tuple::take_cell(key));
    const auto cell = parse_json_cell(json, layout.definition->find(id)->type.kind, scratch);
    if (!cell) return std::nullopt;
    tuple::append(cells, *cell);
  }
  return cells;
}

}  // namespace logwake
