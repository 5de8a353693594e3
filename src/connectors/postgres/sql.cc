#include "connectors/postgres/sql.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

namespace logwake::postgres {

std::string quote(std::string_view name) {
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

std::string quote(const TableName& table) { return absl::StrCat(quote(table.space), ".", quote(table.name)); }

std::string literal(std::string_view text) {
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "''"}}), "'");
}

std::string name_list(std::span<const Column> columns) {
  return absl::StrJoin(columns, ", ",
                       [](std::string* out, const Column& column) { *out += quote(column.name); });
}

}  // namespace logwake::postgres
