#include "connectors/mysql/source/schema_evolution.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "connectors/mysql/source/fingerprint.h"
#include "connectors/mysql/values/types.h"
#include "formats/cell_text.h"
#include "formats/number.h"
#include "formats/recast.h"

namespace logwake::mysql {
namespace {

using Does = ColumnChange::Does;

// Where a strict server takes the change, every value stays as it was.
bool keeps_values(std::string_view from, std::string_view to) {
  const auto family = [](std::string_view type) -> std::string_view {
    const auto name = type.substr(0, type.find_first_of("( "));
    if (name.ends_with("int")) return "int";
    return name == "varbinary" || name.ends_with("blob") ? "blob" : "";
  };
  if (from == to || (!family(from).empty() && family(from) == family(to))) return true;
  if (from.starts_with("enum(") || from.starts_with("set("))
    return to.starts_with(std::string{absl::StripSuffix(from, ")")} + ",");
  // Spaces at the end are cut without complaint, so text may only grow.
  const auto length = [](std::string_view type) {
    if (absl::ConsumePrefix(&type, "varchar("))
      return number::parse<std::int64_t>(absl::StripSuffix(type, ")")).value_or(0);
    const std::map<std::string_view, std::int64_t> texts{
        {"text", 16'383}, {"mediumtext", 1 << 22}, {"longtext", 1 << 30}};
    return texts.contains(type) ? texts.at(type) : 0;
  };
  return length(from) > 0 && length(to) >= length(from) &&
         (from.starts_with("varchar") || !to.starts_with("varchar"));
}

// A new column's default as the server stored it, if that is certain.
std::optional<std::string> stored_default(const std::string& literal, const ColumnInfo& info) {
  std::string scratch;
  if (info.data_type.ends_with("int") || info.data_type == "decimal") {
    const Type type = type_of(info);
    const auto cell = recast(std::string_view{literal}, {Kind::numeric}, type, scratch);
    return cell ? std::optional{cell_to_text(*cell, type.kind)} : std::nullopt;
  }
  // The catalog tells, unless the default has been changed since. MariaDB's has it in quotes.
  const bool agrees = info.default_text == literal || info.default_text == "'" + literal + "'";
  const bool is_word = std::ranges::all_of(literal, absl::ascii_isalpha);
  const bool is_certain =
      type_of(info).kind == Kind::text &&
      ((info.data_type == "varchar" && (agrees || is_word)) ||
       (info.data_type == "enum" && info.column_type.contains("'" + literal + "'") && is_word));
  return is_certain ? std::optional{literal} : std::nullopt;
}

class Evolver {
 public:
  Evolver(const SourceSchema& before, const std::optional<TableInfo>& catalog)
      : before_{before},
        catalog_{catalog},
        after_{before},
        fingerprint_{Fingerprint::parse(before.fingerprint)} {}

  AlteredSchema run(const AlterClauses& clauses, bool is_strict) && {
    auto old_columns = fingerprint_.columns;
    const bool has_generated = std::ranges::any_of(
        fingerprint_.columns, [](const auto& entry) { return entry.second.is_generated; });
    bool is_certain = !clauses.may_change_rows && (!clauses.drops_index || fingerprint_.has_primary_key);
    // Every clause names a column as it was before the statement.
    for (const auto& change : clauses.columns) {
      if (change.does != Does::add) is_certain = drop_or_rename(change) && is_certain;
    }
    for (auto& column : after_.columns) is_certain = !make_way(column) && is_certain;
    for (const auto& column : after_.columns)
      fingerprint_.columns[column.name] = old_columns[before_.find(column.id)->name];
    after_.fingerprint = fingerprint_.text();
    AlteredSchema evolution{.renamed = after_};
    for (const auto& change : clauses.columns) {
      if (change.does == Does::add) is_certain = is_certain && add(change) && reposition(change);
      if (change.does == Does::redeclare)
        is_certain = is_certain && is_strict && !has_generated && redeclare(change) && reposition(change);
    }
    after_.fingerprint = fingerprint_.text();
    if (is_certain) evolution.whole = std::move(after_);
    return evolution;
  }

 private:
  static auto find_in(auto& columns, std::string_view name) {
    return std::ranges::find_if(
        columns, [&](const Column& column) { return absl::EqualsIgnoreCase(column.name, name); });
  }

  // Drops a column, or gives it its new name.
  bool drop_or_rename(const ColumnChange& change) {
    const auto old = find_in(before_.columns, change.name);
    if (old == before_.columns.end() ||
        (change.does == Does::drop && std::ranges::contains(before_.key, old->id)))
      return false;
    const auto column = std::ranges::find(after_.columns, old->id, &Column::id);
    if (column == after_.columns.end()) return false;
    fingerprint_.columns.erase(old->name);
    if (change.does != Does::drop) {
      column->name = change.new_name;
      return true;
    }
    after_.columns.erase(column);
    after_.replica_identity.erase(old->id);
    after_.computed.erase(old->id);
    std::erase_if(after_.unique, [&](const auto& ids) { return ids.contains(old->id); });
    return true;
  }

  // A schema that was read after the statement can have a column's new name already. That other column then
  // takes a name that has come free, as no two may share one. True if this column had to.
  bool make_way(Column& column) const {
    const std::string name = before_.find(column.id)->name;
    if (column.name != name) return false;
    for (std::size_t moves = 0; moves < after_.columns.size(); ++moves) {
      const auto taker = std::ranges::find_if(after_.columns, [&](const Column& other) {
        return other.id != column.id && absl::EqualsIgnoreCase(other.name, column.name);
      });
      if (taker == after_.columns.end()) break;
      column.name = before_.find(taker->id)->name;
    }
    return column.name != name;
  }

  const ColumnInfo* matching_catalog_column(const ColumnChange& change) const {
    const ColumnInfo* info = catalog_ ? catalog_->find(change.new_name) : nullptr;
    return info != nullptr && !info->is_generated &&
                   Fingerprint::Declared::of(*info).type == stored_type(change.type)
               ? info
               : nullptr;
  }

  bool add(const ColumnChange& change) {
    const ColumnInfo* info = matching_catalog_column(change);
    if (info == nullptr || find_in(after_.columns, change.name) != after_.columns.end()) return false;
    Column column = column_of(info->name, type_of(*info));
    if (change.initial) column.initial = stored_default(*change.initial, *info);
    if (!column.initial && (change.initial || change.is_required || !info->nullable)) return false;
    column.id = ++last_id_;
    column.declaration = declaration_of(*info);
    after_.replica_identity.insert(column.id);
    after_.columns.push_back(std::move(column));
    fingerprint_.columns[info->name] = Fingerprint::Declared::of(*info);
    return true;
  }

  bool redeclare(const ColumnChange& change) {
    const ColumnInfo* info = matching_catalog_column(change);
    auto& declared = fingerprint_.columns[change.new_name];
    if (info == nullptr || info->charset != declared.charset ||
        !keeps_values(declared.type, stored_type(change.type)))
      return false;
    // A NULL becomes the time, in any mode.
    if (change.is_required && info->data_type == "timestamp") return false;
    const auto column = find_in(after_.columns, change.new_name);
    const auto has_column = [&](const auto& ids) { return ids.contains(column->id); };
    if (!change.is_required && std::ranges::any_of(after_.unique, has_column)) return false;
    declared.type = stored_type(change.type);
    column->type = type_of(*info);
    column->declaration = declaration_of(*info);
    return true;
  }

  bool reposition(const ColumnChange& change) {
    if (!change.after) return true;
    auto& columns = after_.columns;
    const Column moved = *find_in(columns, change.new_name);
    std::erase(columns, moved);
    const auto neighbour = find_in(columns, *change.after);
    if (neighbour == columns.end() && !change.after->empty()) return false;
    columns.insert(change.after->empty() ? columns.begin() : neighbour + 1, moved);
    return true;
  }

  const SourceSchema& before_;
  const std::optional<TableInfo>& catalog_;
  SourceSchema after_;
  Fingerprint fingerprint_;
  int last_id_ = std::ranges::max(before_.columns, {}, &Column::id).id;
};

}  // namespace

AlteredSchema evolve(const SourceSchema& before, const AlterClauses& clauses,
                     const std::optional<TableInfo>& catalog, bool is_strict) {
  return Evolver{before, catalog}.run(clauses, is_strict);
}

}  // namespace logwake::mysql
