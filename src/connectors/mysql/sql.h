#pragma once

#include <string>
#include <string_view>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "model/source_table.h"

namespace logwake::mysql {

inline std::string quote(std::string_view name) {
  return absl::StrCat("`", absl::StrReplaceAll(name, {{"`", "``"}}), "`");
}
inline std::string quote(const TableName& table) { return quote(table.space) + "." + quote(table.name); }

inline std::string bytes_literal(std::string_view bytes) {
  return "x'" + absl::BytesToHexString(bytes) + "'";
}
inline std::string text_literal(std::string_view text) { return "_utf8mb4 " + bytes_literal(text); }

// MySQL has no id that outlives a rebuild, so a table's id is its name in SQL.
inline SourceTable table_called(TableName name) {
  auto id = quote(name);
  return {.name = std::move(name), .id = std::move(id)};
}

}  // namespace logwake::mysql
