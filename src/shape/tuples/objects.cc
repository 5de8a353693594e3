#include "shape/tuples/objects.h"

#include <utility>

#include "formats/bson/json.h"
#include "formats/json_object.h"
#include "formats/tuple.h"
#include "shape/lines.h"

namespace logwake {

ObjectWriter::ObjectWriter(const Layout& layout) {
  const Definition& definition = *layout.definition;
  for (const auto& column : definition.columns) {
    // In a table the object goes to a JSON column, which need not take all that a plain `json` may hold.
    const bool may_not_fit = !layout.form.lines && !column.origin.declared.starts_with("jsonb");
    auto& member = columns_.emplace_back("", column.type, may_not_fit ? Nesting::quoted : Nesting::nested);
    if (!definition.wants(column.id)) continue;
    bson::append_json_string(member.name,
                             layout.form.has_marks() ? spell_mirrored(column.name) : column.name);
  }
  for (const int id : definition.key) key_.push_back(columns_[definition.index_of(id)]);
}

void ObjectWriter::write(std::string& out, std::string_view tuple, const std::vector<Member>& members) {
  char separator = '{';
  for (const auto& [name, type, nesting] : members) {
    if (tuple::skip_unsent(tuple)) continue;
    const Cell cell = tuple::take_cell(tuple);
    if (name.empty()) continue;
    out += std::exchange(separator, ',');
    out += name;
    out += ':';
    append_json(out, cell, type, nesting);
  }
  out += separator == '{' ? "{}" : "}";
}

std::string ObjectWriter::missing(const Change& change) const {
  if (!change.partial) return {};
  std::string names;
  auto tuple = change.document.value_or("");
  for (const auto& member : columns_) {
    if (!tuple::take(tuple) && !member.name.empty()) names += (names.empty() ? "[" : ",") + member.name;
  }
  return names.empty() ? names : names + "]";
}

std::vector<std::string> ObjectWriter::key_names() const {
  std::vector<std::string> names;
  std::string scratch;
  for (const auto& member : key_) names.emplace_back(unquoted(member.name, scratch).value_or(""));
  return names;
}

}  // namespace logwake
