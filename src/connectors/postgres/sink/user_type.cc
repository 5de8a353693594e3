#include "connectors/postgres/sink/user_type.h"

#include <fmt/format.h>

#include "connectors/postgres/column_types.h"

namespace logwake::postgres {
namespace {

bool is_integer(Type type) {
  return type.kind == Kind::int16 || type.kind == Kind::int32 || type.kind == Kind::int64;
}

// Whether each value reads back the same after a cast, which drops the padding of character(n).
bool casts_unchanged(const Column& from, const Column& to) {
  const auto& name = from.origin.declared;
  if (name.starts_with("character(") || name == "bpchar" || to.origin.declared.starts_with("money"))
    return false;
  if (name.starts_with("money")) return to.origin.declared == numeric_for_money(name);
  const bool has_same_digits =
      to.type.kind == Kind::numeric || (to.type.kind == Kind::decimal && to.type.scale == from.type.scale);
  const bool is_alike = from.type == to.type || (from.type.kind == Kind::decimal && has_same_digits) ||
                        (is_integer(from.type) && (is_integer(to.type) || to.type.kind == Kind::numeric));
  return is_alike && widens(from, to);
}

// `type` is as a source would carry it. A composite or an extension's type reads back only its own text
// unchanged, which no other system sends.
bool takes_values_of(const SourceColumnType& type, const Column& column) {
  const Column wanted{.type = column.type,
                      .origin = {.system = system_name, .declared = declared_type(column)}};
  if (type.as_text && !type.is_enum && column.origin.system != system_name) return false;
  return type.column.origin == wanted.origin || (!type.as_text && casts_unchanged(wanted, type.column));
}

}  // namespace

std::string numeric_for_money(std::string_view money_type) {
  return money_type.ends_with("[]") ? "numeric(19,2)[]" : "numeric(19,2)";
}

std::optional<UserType> UserTypes::find(Connection& connection, const ColumnType& actual,
                                        const Column& column) {
  const auto type = types_.resolve(connection, actual.id, actual.modifier);
  if (!takes_values_of(type, column)) return std::nullopt;
  const auto key = fmt::format("{} {}", actual.id, actual.name);
  if (!known_.contains(key)) {
    const auto base = connection.query(R"(
      SELECT format_type(oid, -1), CASE WHEN typtype = 'b' AND typcategory <> 'A' THEN typnamespace::regnamespace END
      FROM pg_type WHERE oid = $1)",
                                       {std::to_string(type.base)});
    known_[key] = {.name = actual.name,
                   .base = base.text(0, 0),
                   .operators = base.is_null(0, 1) ? "pg_catalog" : base.text(0, 1)};
  }
  const UserType& found = known_.at(key);
  // A regclass or its like would have to name an object of the sink, and not one of the source.
  if (found.base.starts_with("reg") && !found.base.contains('.')) return std::nullopt;
  return found;
}

}  // namespace logwake::postgres
