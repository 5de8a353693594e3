#include "model/selection.h"

#include <algorithm>

#include <absl/strings/str_replace.h>
#include <fnmatch.h>

namespace logwake {
namespace {

bool glob_matches(std::string_view glob, std::string_view text) {
  const auto only_stars = absl::StrReplaceAll(glob, {{"\\", "\\\\"}, {"[", "\\["}, {"?", "\\?"}});
  return fnmatch(only_stars.c_str(), std::string{text}.c_str(), 0) == 0;
}

}  // namespace

std::vector<std::string> Pattern::globs_in(std::string_view space) const {
  std::vector<std::string> globs{text_};
  const auto dot = text_.find('.');
  if (dot != std::string::npos && glob_matches(text_.substr(0, dot), space)) {
    globs.push_back(text_.substr(dot + 1));
  }
  return globs;
}

bool Pattern::matches(const TableName& table) const {
  return std::ranges::any_of(globs_in(table.space),
                             [&](const auto& glob) { return glob_matches(glob, table.name); });
}

bool ColumnOptions::hides_all_of(const ColumnOptions& other) const {
  return std::ranges::includes(exclude, other.exclude) && std::ranges::includes(where, other.where) &&
         std::ranges::includes(native.filters, other.native.filters) &&
         std::ranges::includes(native.projections, other.native.projections) &&
         (!other.columns || (columns && std::ranges::includes(*other.columns, *columns)));
}

void Selection::add(std::string_view text) {
  if (text.starts_with('!')) {
    excluded_tables.emplace_back(std::string{text.substr(1)});
  } else {
    patterns.emplace_back(std::string{text});
  }
}

bool Selection::includes(const TableName& table) const {
  const auto matches = [&](const Pattern& pattern) { return pattern.matches(table); };
  return (patterns.empty() || std::ranges::any_of(patterns, matches)) &&
         std::ranges::none_of(excluded_tables, matches);
}

bool Selection::has_own_rule(const TableName& table) const {
  return std::ranges::any_of(
      rules, [&](const TableRule& rule) { return rule.pattern.is_name() && rule.pattern.matches(table); });
}

TableName Selection::destination(const TableName& table) const {
  TableName destination{.space = space.value_or(table.space), .name = table.name};
  for (const auto& rule : rules) {
    if (rule.as && rule.pattern.matches(table)) destination.name = *rule.as;
  }
  return destination;
}

std::vector<PartitionTerm> Selection::partitioning(const TableName& table) const {
  std::vector<PartitionTerm> terms;
  for (const auto& rule : rules) {
    if (!rule.partition_by.empty() && rule.pattern.matches(table)) terms = rule.partition_by;
  }
  return terms;
}

ColumnOptions Selection::options(const TableName& table) const {
  ColumnOptions merged;
  for (const auto& rule : rules) {
    if (!rule.pattern.matches(table)) continue;
    merged.exclude.insert_range(rule.options.exclude);
    merged.where.insert_range(rule.options.where);
    merged.native.filters.insert_range(rule.options.native.filters);
    merged.native.projections.insert_range(rule.options.native.projections);
    if (!rule.options.key.empty()) merged.key = rule.options.key;
    for (const auto& [field, type] : rule.options.types) merged.types[field] = type;
    if (const auto& columns = rule.options.columns) {
      auto common = merged.columns.value_or(*columns);
      std::erase_if(common, [&](const auto& field) { return !columns->contains(field); });
      merged.columns = std::move(common);
    }
  }
  return merged;
}

}  // namespace logwake
