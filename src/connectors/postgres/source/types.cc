#include "connectors/postgres/source/types.h"

#include <algorithm>
#include <array>

#include "connectors/postgres/columns.h"

namespace logwake::postgres {
namespace {

using Name = std::pair<std::string_view, Kind>;

constexpr auto kinds = std::to_array<Name>({
    {"bool", Kind::boolean},        {"int2", Kind::int16},          {"int4", Kind::int32},
    {"int8", Kind::int64},          {"float4", Kind::float32},      {"float8", Kind::float64},
    {"numeric", Kind::numeric},     {"text", Kind::text},           {"varchar", Kind::text},
    {"bpchar", Kind::text},         {"name", Kind::text},           {"bytea", Kind::bytes},
    {"uuid", Kind::uuid},           {"date", Kind::date},           {"time", Kind::time},
    {"timestamp", Kind::timestamp}, {"timestamptz", Kind::instant}, {"interval", Kind::interval},
    {"json", Kind::json},           {"jsonb", Kind::json},
});

constexpr Type money{.kind = Kind::decimal, .precision = 19, .scale = 2};

// Portable: built in, and no reference to an object of this database nor an internal type that has no input.
constexpr auto describe_type = R"(
  SELECT typtype, typname, format_type(t.oid, $2), typbasetype, typtypmod,
         (SELECT e.oid FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid), typdelim,
         t.oid < 10000 AND typtype IN ('b', 'r', 'm') AND typname !~ '^(reg|aclitem|gtsvector|pg_(?!lsn|snapshot))'
  FROM pg_type t WHERE oid = $1)";

SourceType of(Type type, const std::string& declared, std::uint32_t base) {
  return {.column = {.type = type, .origin = {.system = system_name, .declared = declared}}, .base = base};
}

SourceType text_of(std::uint32_t base) {
  SourceType text = of({Kind::text}, "text", base);
  text.as_text = true;
  return text;
}

Type built_in(std::string_view name, const std::string& declared) {
  if (name == "money") return money;
  if (name == "numeric") return Type::parse(declared).value_or(Type{Kind::numeric});
  const auto* found = std::ranges::find(kinds, name, &Name::first);
  return {found == kinds.end() ? Kind::other : found->second};
}

SourceType array_of(const SourceType& element, bool has_commas, std::uint32_t base) {
  const Column& column = element.column;
  if (!has_commas)
    return element.as_text ? text_of(base) : of({Kind::other}, column.origin.declared + "[]", base);
  // An array of a domain over arrays is no array of arrays.
  if (column.origin.declared.ends_with("[]")) return of({.kind = Kind::list}, "text[]", base);
  return of(
      {.kind = Kind::list, .element = column.type.kind == Kind::decimal ? Kind::numeric : column.type.kind},
      column.origin.declared + "[]", base);
}

}  // namespace

SourceType Types::resolve(Connection& connection, std::uint32_t type, std::int32_t modifier) {
  std::unique_lock lock{mutex_};
  if (const auto found = known_.find({type, modifier}); found != known_.end()) return found->second;
  lock.unlock();
  auto resolved = look_up(connection, type, modifier);
  lock.lock();
  return known_[{type, modifier}] = std::move(resolved);
}

SourceType Types::look_up(Connection& connection, std::uint32_t type, std::int32_t modifier) {
  const auto row = connection.prepared(describe_type, {std::to_string(type), std::to_string(modifier)});
  // The log can name a type that has been dropped since.
  if (row.size() == 0) return text_of(type);
  if (row.view(0, 0) == "d")
    return resolve(connection, row.number<std::uint32_t>(0, 3), row.number<std::int32_t>(0, 4));
  if (!row.is_null(0, 5))
    return array_of(resolve(connection, row.number<std::uint32_t>(0, 5), modifier), row.view(0, 6) == ",",
                    type);
  if (row.flag(0, 7)) return of(built_in(row.view(0, 1), row.text(0, 2)), row.text(0, 2), type);
  SourceType text = text_of(type);
  text.is_enum = row.view(0, 0) == "e";
  return text;
}

}  // namespace logwake::postgres
