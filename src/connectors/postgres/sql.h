#pragma once

#include <span>
#include <string>
#include <string_view>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "model/schema.h"
#include "model/source_table.h"

// Names and text as SQL, for a session with UTF-8 and standard strings. libpq's own functions for this
// need a connection, which would keep statements from being built and tested without one.
namespace logwake::postgres {

inline std::string quote(std::string_view name) {
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

inline std::string quote(const TableName& table) {
  return absl::StrCat(quote(table.space), ".", quote(table.name));
}

inline std::string literal(std::string_view text) {
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "''"}}), "'");
}

// The text of an array of these texts.
std::string text_array(const auto& texts) {
  const auto element = [](std::string* out, std::string_view text) {
    absl::StrAppend(out, "\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
  };
  return absl::StrCat("{", absl::StrJoin(texts, ",", element), "}");
}

// The columns' quoted names, with commas between.
inline std::string name_list(std::span<const Column> columns) {
  return absl::StrJoin(columns, ", ",
                       [](std::string* out, const Column& column) { *out += quote(column.name); });
}

}  // namespace logwake::postgres
