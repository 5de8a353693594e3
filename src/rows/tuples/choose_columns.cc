#include "rows/tuples/choose_columns.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/nearest_name.h"
#include "rows/documents/prune.h"

namespace logwake {
namespace {

int key_column_id(const SourceSchema& schema, const TableName& table, const std::string& name) {
  if (const Column* column = schema.find(name)) return column->id;
  const std::vector<std::string> names{std::from_range,
                                       schema.columns | std::views::transform(&Column::name)};
  throw Error{Remedy::intervene, fmt::format("{} has no column '{}' for its key", table.text(), name),
              names.empty() ? "remove key:"
                            : fmt::format("correct key: (the nearest is '{}')", nearest(name, names))};
}

bool is_chosen(const Column& column, const SourceSchema& schema, const TableName& table,
               const ColumnOptions& options) {
  const auto is_inside = [&](const auto& path) {
    return path.starts_with(column.name + ".") && schema.find(path) == nullptr;
  };
  if (schema.excluded_by_ancestor.contains(column.id) || is_excluded(column.name, options)) return false;
  const bool is_key = std::ranges::contains(schema.key, column.id);
  if (!is_key && options.columns && !options.columns->contains(column.name)) return false;
  if (std::ranges::any_of(options.exclude, is_inside))
    throw column_error(column, table, "cannot be left out in part", "exclude the whole column");
  return true;
}

std::string doubled_quotes(std::string_view name) { return absl::StrReplaceAll(name, {{"\"", "\"\""}}); }

void require_old_values(const Column& column, const SourceSchema& schema, const TableName& table) {
  if (schema.replica_identity.contains(column.id)) return;
  if (schema.computed.contains(column.id)) {
    throw column_error(column, table,
                       "is generated, and the log does not carry it, so it cannot tell rows apart",
                       "give the table a key without it, or leave the column out with exclude:");
  }
  throw column_error(column, table, "is in the key, and the log does not carry its old values",
                     fmt::format(R"(ALTER TABLE "{}"."{}" REPLICA IDENTITY FULL, or remove key:)",
                                 doubled_quotes(table.space), doubled_quotes(table.name)));
}

}  // namespace

SourceSchema choose_columns(SourceSchema schema, const TableName& table, const ColumnOptions& options) {
  if (!options.key.empty()) schema.key.clear();
  for (const auto& name : options.key) schema.key.push_back(key_column_id(schema, table, name));
  schema.unwanted.clear();
  for (const auto& column : schema.columns) {
    if (!is_chosen(column, schema, table, options)) schema.unwanted.insert(column.id);
    if (schema.key.empty() ? schema.needs(column.id) : std::ranges::contains(schema.key, column.id))
      require_old_values(column, schema, table);
  }
  // The schema is stored in the sink, and a default is the value that rows have.
  for (auto& column : schema.columns) {
    if (schema.wants(column.id)) continue;
    column.initial.reset();
    column.declaration.default_value.reset();
    column.declaration.labels.clear();
  }
  if (schema.unwanted.size() == schema.columns.size())
    throw Error{Remedy::intervene, table.text() + " has no column to carry",
                "name some in columns:, or leave it out of tables:"};
  return schema;
}

Error column_error(const Column& column, const TableName& table, std::string_view cause, std::string fix) {
  return {Remedy::intervene, fmt::format("the column \"{}\" of {} {}", column.name, table.text(), cause),
          std::move(fix)};
}

void require_columns_stay_out(const SourceSchema* before, const SourceSchema* after, const TableName& table,
                              const ColumnOptions& options) {
  if (before == nullptr || after == nullptr) return;
  for (const auto& column : after->columns) {
    const Column* old = before->find(column.id);
    if (old == nullptr || !after->wants(column.id)) continue;
    // With the same name and ancestors, it is the user who has changed an ancestor's options.
    if (before->excluded_by_ancestor.contains(column.id) && !options.columns &&
        (old->name != column.name || !std::ranges::includes(after->ancestors, before->ancestors))) {
      throw Error{
          Remedy::intervene,
          fmt::format("the column \"{}\" of {} was left out by the options of a table that it inherits from, "
                      "which no longer reach it",
                      column.name, table.text()),
          fmt::format("add '- name: {}' to tables:, with '{}' in exclude:; to carry it, list it and every "
                      "other column to keep in columns:",
                      table.text(), column.name)};
    }
    if (!options.exclude.contains(old->name)) continue;
    throw Error{Remedy::intervene,
                fmt::format("the excluded column \"{}\" of {} was renamed to \"{}\"", old->name, table.text(),
                            column.name),
                fmt::format("add '{}' to exclude:, or take '{}' out of it to carry the column", column.name,
                            old->name)};
  }
}

}  // namespace logwake
