#include "connectors/mysql/source/fingerprint.h"

#include <nlohmann/json.hpp>

#include "connectors/mysql/statements/clauses.h"
#include "formats/text.h"

namespace logwake::mysql {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fingerprint::Declared, type, charset, is_generated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fingerprint, columns, has_primary_key)

Fingerprint::Declared Fingerprint::Declared::of(const ColumnFacts& column) {
  const auto tokens = tokenize(text::cleaned(column.column_type), true);
  Words words{tokens};
  return {.type = spell_type(words), .charset = column.charset, .is_generated = column.is_generated};
}

Fingerprint Fingerprint::of(const TableFacts& table) {
  Fingerprint print{.has_primary_key = !table.indexes.empty() && table.indexes.front().name == "PRIMARY"};
  for (const auto& column : table.columns) print.columns[column.name] = Declared::of(column);
  return print;
}

Fingerprint Fingerprint::parse(const std::string& text) {
  return nlohmann::json::parse(text).get<Fingerprint>();
}

std::string Fingerprint::text() const { return nlohmann::json(*this).dump(); }

}  // namespace logwake::mysql
