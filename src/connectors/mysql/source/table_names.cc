#include "connectors/mysql/source/table_names.h"

#include <algorithm>

#include <absl/strings/ascii.h>

namespace logwake::mysql {

std::string TableNames::folded(const std::string& name) {
  if (case_ == NameCase::exact) return name;
  if (std::ranges::all_of(name, absl::ascii_isascii)) return absl::AsciiStrToLower(name);
  const std::scoped_lock lock{mutex_};
  if (!lowered_.contains(name)) lowered_.emplace(name, lower_(name));
  return lowered_.at(name);
}

TableName TableNames::find(const TableName& table) {
  if (!ignores_case()) return folded(table);
  const std::scoped_lock lock{mutex_};
  if (const auto known = names_.find(folded(table)); known != names_.end()) return known->second;
  const auto database = names_.find({.space = folded(table.space)});
  return as_selected(
      {.space = database != names_.end() ? database->second.space : table.space, .name = table.name});
}

TableName TableNames::add(const TableName& table) {
  const std::scoped_lock lock{mutex_};
  TableName name = find(table);
  set(name);
  return name;
}

void TableNames::set(const TableName& table) {
  if (!ignores_case()) return;
  const std::scoped_lock lock{mutex_};
  for (const auto& name : {table, TableName{.space = table.space}}) names_[folded(name)] = name;
}

TableName TableNames::as_selected(TableName table) {
  for (const auto* patterns : {&selection_.patterns, &selection_.excluded_tables}) {
    for (const auto& pattern : *patterns) {
      for (const auto& name : pattern.globs_in(table.space)) {
        if (folded(name) == folded(table.name)) return {.space = table.space, .name = name};
      }
    }
  }
  return table;
}

}  // namespace logwake::mysql
