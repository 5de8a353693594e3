#include "connectors/postgres/sink/retype.h"

#include <ranges>

#include <absl/strings/str_join.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "connectors/postgres/column_types.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/sink/keyless_index.h"
#include "connectors/postgres/sink/table_lock.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

// Every digit of a finite double, from its bits: no cast gives them.
std::string exact_numeric(const std::string& value) {
  const auto bits = fmt::format("('x' || encode(float8send({}), 'hex'))::bit(64)::bigint", value);
  const auto biased = fmt::format("(({} >> 52) & 2047)", bits);
  const auto mantissa = fmt::format("(({} & ((1::bigint << 52) - 1)) + (least({}, 1) << 52))", bits, biased);
  const auto exponent = fmt::format("(greatest({}, 1) - 1075)", biased);
  return fmt::format(
      "trim_scale(sign({0})::numeric * {1} * CASE WHEN {2} >= 0 THEN round(2::numeric ^ {2})"
      " ELSE round(5::numeric ^ (-{2})) * ('1e' || {2})::numeric END)",
      value, mantissa, exponent);
}

// A direct cast keeps 15 digits. As text a double has its shortest digits, but a large one is not exact.
std::string as_numeric(const Column& column, Type from) {
  const auto value = quote(column.name);
  if (from.kind != Kind::float64) return value + "::numeric";
  return fmt::format(
      "CASE WHEN abs({0}) < 'Infinity' AND abs({0}) >= {1} THEN {2} ELSE {0}::text::numeric END", value,
      column.key ? "0" : "9007199254740992", exact_numeric(value));
}

std::string instant_as_text(const std::string& value) {
  const auto year = fmt::format("(extract(year FROM {0})::int + ({0} < '0001-01-01Z')::int)", value);
  return fmt::format(R"(to_char({1}, CASE WHEN {1} BETWEEN 0 AND 9999 THEN 'FM0000' ELSE 'FMS000000' END))"
                     R"( || to_char({0}, '-MM-DD"T"HH24:MI:SS.MS"Z"'))",
                     value, year);
}

std::string as_text(const Column& column, Type from) {
  const auto value = quote(column.name);
  switch (from.kind) {
    case Kind::float64: return fmt::format("({})::text", as_numeric(column, from));
    case Kind::bytes: return fmt::format("replace(encode({}, 'base64'), chr(10), '')", value);
    case Kind::instant: return instant_as_text(value);
    case Kind::date: return instant_as_text(value + "::timestamptz");
    case Kind::decimal: return fmt::format("trim_scale({})::text", value);
    default: return value + "::text";
  }
}

constexpr auto find_views = R"(
  WITH RECURSIVE reads AS NOT MATERIALIZED (
    SELECT ev_class AS reader, refobjid AS relation, refobjsubid AS attnum
    FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
    WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND ev_class <> refobjid
  ), dependent (oid, depth) AS (
    SELECT reader, 1 FROM reads JOIN pg_attribute a ON attrelid = relation AND a.attnum = reads.attnum
    WHERE relation = $1::regclass AND attname IN ({})
    UNION SELECT reader, depth + 1 FROM dependent JOIN reads ON relation = dependent.oid WHERE depth < 100
  )
  SELECT c.oid::regclass,
         relkind = 'v' AND NOT relhastriggers AND NOT EXISTS (SELECT FROM pg_attrdef WHERE adrelid = c.oid)
           AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND rulename <> '_RETURN'),
         format('CREATE VIEW %s %s AS %s', c.oid::regclass,
                'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(c.oid))
  FROM pg_class c JOIN (SELECT oid, max(depth) AS depth FROM dependent GROUP BY oid) d USING (oid)
  ORDER BY depth, c.oid)";

constexpr auto finishing_statements = R"(
  WITH view AS (SELECT oid, oid::regclass AS name, relowner, relacl FROM pg_class WHERE oid = $1::regclass),
  acl AS (
    SELECT NULL AS columns, coalesce(relacl, acldefault('r', relowner)) AS entries FROM view
    UNION ALL SELECT format('(%I)', attname), attacl FROM pg_attribute, view WHERE attrelid = view.oid
  )
  SELECT statement FROM (
    SELECT 1, format('ALTER VIEW %s OWNER TO %s', name, relowner::regrole) FROM view
    UNION ALL
    SELECT 2, format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, name,
                     CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                     CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM view, acl, aclexplode(entries)
    UNION ALL
    SELECT 3, format('COMMENT ON %s IS %L',
                     CASE objsubid WHEN 0 THEN format('VIEW %s', name) ELSE format('COLUMN %s.%I', name, attname) END,
                     description)
    FROM view JOIN pg_description ON objoid = view.oid AND classoid = 'pg_class'::regclass
    LEFT JOIN pg_attribute ON attrelid = view.oid AND attnum = objsubid
  ) AS steps (step, statement) ORDER BY step)";

// Default privileges could give a new view readers that the old one did not have.
constexpr auto revoking_statements = R"(
  SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass,
                         CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
  FROM pg_class, aclexplode(relacl) WHERE oid = $1::regclass AND grantee <> relowner)";

// A view that keeps a column from being retyped, directly or through another view. One that could not be put
// back whole, such as a materialized view or a view with triggers, is left alone. The server then refuses the
// change, and says why.
struct DependentView {
  std::string name;
  bool can_be_recreated;
  std::string definition;
  std::vector<std::string> finishing;  // Statements that restore its owner, grants and comments.
};

std::string find_views_of(const std::vector<Retyping>& retypings) {
  return fmt::format(find_views, absl::StrJoin(retypings, ", ", [](std::string* out, const Retyping& each) {
                       *out += literal(each.column);
                     }));
}

// Each view comes after those that it reads.
std::vector<DependentView> dependent_views(Connection& connection, const TableName& table,
                                           const std::vector<Retyping>& retypings) {
  const auto rows = connection.query(find_views_of(retypings), {quote(table)});
  std::vector<DependentView> views;
  for (int row = 0; row < rows.size(); ++row) {
    views.emplace_back(rows.text(row, 0), rows.flag(row, 1), rows.text(row, 2),
                       connection.query(finishing_statements, {rows.text(row, 0)}).column());
  }
  return views;
}

Error cannot_retype(const TableName& table, const std::vector<Retyping>& retypings,
                    std::span<const std::string> views, const ServerError& why) {
  std::vector<std::string> changes;
  std::vector<std::string> pins;
  for (const auto& each : retypings) {
    changes.push_back(fmt::format("{} to {}", quote(each.column), each.to));
    pins.push_back(fmt::format("{}: \"{}\"", nlohmann::json(each.column).dump(), each.from));
  }
  if (why.state().starts_with("22")) {
    return {Remedy::intervene,
            fmt::format("cannot change {} in {}. {}", absl::StrJoin(changes, ", "), table.text(), why.what()),
            "correct the values in the sink that do not fit the new type, or empty that table"};
  }
  auto fix = views.empty()
                 ? "change or drop what depends on it"
                 : fmt::format("drop {} in the sink, and create {} again once the table has resumed",
                               absl::StrJoin(views | std::views::reverse, ", then "),
                               views.size() == 1 ? "it" : "them");
  if (std::ranges::all_of(retypings, &Retyping::can_be_pinned))
    fix += fmt::format(
        "; or keep the type with types: {{{}}} on the table, which puts other values in a __raw column",
        absl::StrJoin(pins, ", "));
  return {Remedy::intervene,
          fmt::format("cannot change {} in {}{}{}. {}", absl::StrJoin(changes, ", "), table.text(),
                      views.empty() ? "" : " and keep the views ", absl::StrJoin(views, ", "), why.what()),
          fix};
}

void recreate_view(Connection& connection, const DependentView& view) {
  connection.query(view.definition);
  for (const auto& statement : connection.query(revoking_statements, {view.name}).column())
    connection.query(statement);
  for (const auto& statement : view.finishing) connection.query(statement);
}

}  // namespace

std::string conversion_sql(const Column& column, const Column& from) {
  if (!widens(from, column)) return "NULL";
  if (column.type.kind == from.type.kind) return quote(column.name);
  if (column.type.kind == Kind::text)
    return from.origin.system.empty() ? as_text(column, from.type) : output_text(quote(column.name));
  if (column.type.kind == Kind::numeric) return as_numeric(column, from.type);
  return quote(column.name);
}

void retype(Connection& connection, const TableName& table, const std::vector<Retyping>& retypings) {
  if (retypings.empty()) return;
  std::vector<std::string> actions;
  for (const auto& each : retypings)
    actions.push_back(fmt::format("ALTER {} TYPE {} USING {}", quote(each.column), each.to, each.expression));
  const auto names = connection.query(find_views_of(retypings), {quote(table)}).column();
  try {
    const auto views = dependent_views(connection, table, retypings);
    auto recreatable = views | std::views::filter(&DependentView::can_be_recreated);
    // The views go first, as a reader has their locks while it waits for the table's.
    connection.run(fmt::format("SET LOCAL {}", exclusive_lock_wait));
    for (const auto& view : recreatable | std::views::reverse) connection.run("DROP VIEW " + view.name);
    lock_exclusively(connection, table);
    drop_row_index(connection, table);
    connection.run(fmt::format("ALTER TABLE {} {}", quote(table), absl::StrJoin(actions, ", ")));
    for (const auto& view : recreatable) recreate_view(connection, view);
  } catch (const ServerError& error) {
    if (error.remedy() == Remedy::retry) throw;
    throw cannot_retype(table, retypings, names, error);
  }
}

}  // namespace logwake::postgres
