#include "connectors/postgres/source/catalog.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "connectors/postgres/sql.h"

namespace logwake::postgres {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AttributeFacts, number, name, type, modifier, dropped, required, generated,
                                   has_initial, initial, stamp, default_value, labels, inherited, local)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AncestorFacts, id, space, name, columns, is_parent, link)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexFacts, columns, primary, identity, immediate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RelationFacts, id, space, name, sql_name, kind, identity, file, pristine,
                                   born_attached, logged, owned, owner, readable, secured, of_extension,
                                   membership, listed, filtered, attributes, indexes, marks, ancestors)

namespace {

// A default names no column, and asking for it without its table takes no lock.
constexpr auto attributes = R"(
  SELECT json_agg(json_build_object(
    'number', attnum, 'name', attname, 'type', atttypid::int8, 'modifier', atttypmod, 'dropped', attisdropped,
    'required', attnotnull, 'generated', attgenerated, 'has_initial', atthasmissing,
    'initial', coalesce(array_to_string(attmissingval, ''), ''), 'stamp', xmin::text,
    'inherited', attinhcount > 0, 'local', attislocal,
    'default_value', CASE WHEN atthasdef AND attnotnull AND attgenerated = '' THEN
      (SELECT pg_get_expr(adbin, 0) FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum) END,
    'labels', CASE WHEN atttypid >= 16384 THEN
      (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = atttypid) END) ORDER BY attnum)
  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0)";

constexpr auto indexes = R"(
  SELECT json_agg(json_build_object(
    'columns', (indkey::int2[])[0:indnkeyatts - 1], 'primary', indisprimary, 'identity', indisreplident,
    'immediate', indimmediate) ORDER BY indexrelid)
  FROM pg_index WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL)";

// A table's marks. First, what decides its values' text: the types that users made, every type within those,
// and virtual columns. Then what keeps its rows apart, by a constraint's id where there is one, as that
// outlasts REINDEX. And its tie to its schema, where that is what publishes it.
constexpr auto marks = R"(
  WITH RECURSIVE used (type) AS (
    SELECT atttypid FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND atttypid >= 16384 AND c.oid = root
    UNION SELECT within FROM used, LATERAL (
      SELECT unnest(ARRAY[typbasetype, typelem]) FROM pg_type WHERE oid = type
      UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = type)
      UNION ALL SELECT rngsubtype FROM pg_range WHERE type IN (rngtypid, rngmultitypid)) parts (within)
    WHERE within >= 16384)
  SELECT json_object_agg(name, mark) FROM (
    SELECT 'label ' || oid, enumlabel::text FROM used, LATERAL (SELECT * FROM pg_enum WHERE enumtypid = type OFFSET 0) labels
    UNION ALL
    SELECT 'fields ' || type, (SELECT string_agg(attisdropped::int::text, '' ORDER BY attnum) FROM pg_attribute
                               WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = type)) FROM used
    UNION ALL
    SELECT 'unique ' || ((indkey::int2[])[0:indnkeyatts - 1])::text, coalesce(min(k.oid), min(indexrelid))::text
    FROM pg_index LEFT JOIN pg_constraint k ON conrelid = indrelid AND conindid = indexrelid AND contype IN ('p', 'u')
    WHERE indrelid = c.oid AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL GROUP BY 1
    UNION ALL
    SELECT 'schema', d.xmin::text FROM pg_depend d WHERE r.oid IS NULL AND NOT p.puballtables
      AND classid = 'pg_class'::regclass AND objid = c.oid AND refclassid = 'pg_namespace'::regclass
    UNION ALL
    SELECT 'expression ' || adnum, d.oid::text FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE adrelid = c.oid AND attgenerated = 'v') found (name, mark))";

constexpr auto ancestors = R"(
  WITH RECURSIVE up (id, is_parent, link) AS (
    SELECT inhparent, true, xmin::text FROM pg_inherits WHERE inhrelid = c.oid AND NOT c.relispartition
    UNION SELECT inhparent, false, i.xmin::text FROM up, LATERAL (SELECT xmin, * FROM pg_inherits WHERE inhrelid = id OFFSET 0) i)
  SELECT json_agg(json_build_object(
    'id', id::text, 'space', (SELECT s.nspname FROM pg_namespace s WHERE s.oid = a.relnamespace), 'name', a.relname,
    'columns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = id AND attnum > 0),
    'is_parent', is_parent, 'link', link) ORDER BY id, link)
  FROM up, LATERAL (SELECT * FROM pg_class WHERE oid = id OFFSET 0) a)";

constexpr auto some_with_descendants = R"(c.oid = ANY (ARRAY(
  WITH RECURSIVE down (id) AS (SELECT unnest($2::oid[]) UNION SELECT inhrelid FROM down JOIN pg_inherits ON inhparent = id)
  SELECT id FROM down)))";

constexpr auto schema_membership =
    "SELECT oid FROM pg_publication_namespace WHERE pnpubid = p.oid AND pnnspid = relnamespace";

// A table comes before its partitions. ATTACH PARTITION alters every column but the system's, so one that
// dates from the same command as those proves that there was none. Whoever sets a row's xmax overwrites its
// cmin, even if that is rolled back, and the slot keeps vacuum from clearing that xmax. A privilege is NULL
// for a table that was dropped while this query ran.
constexpr auto list_trees = R"(
  WITH RECURSIVE tree (root, member, links, born) AS (
    SELECT c.oid, c.oid, '', true FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND relpersistence <> 't'
      AND nspname NOT IN ('pg_catalog', 'information_schema', '_logwake') AND {chosen}
    UNION ALL
    SELECT root, inhrelid, links || ' ' || i.xmin::text, born AND EXISTS (
      SELECT FROM pg_attribute own JOIN pg_attribute system USING (attrelid)
      WHERE attrelid = inhrelid AND own.attnum > 0 AND system.attname = 'tableoid'
        AND own.xmin = system.xmin AND own.cmin = system.cmin AND own.xmax = '0' AND system.xmax = '0' OFFSET 0)
    FROM tree JOIN pg_inherits i ON inhparent = member JOIN pg_class c ON c.oid = inhrelid AND relispartition)
  SELECT c.oid = root, json_strip_nulls(json_build_object(
    'id', c.oid::text, 'space', nspname, 'name', relname, 'sql_name', format('%I.%I', nspname, relname),
    'kind', relkind, 'identity', relreplident, 'file', relfilenode || links, 'logged', relpersistence = 'p',
    'pristine', relfilenode = c.oid, 'born_attached', born,
    'owned', pg_has_role(relowner, 'USAGE'), 'owner', relowner::regrole::text, 'secured', row_security_active(c.oid),
    'readable', coalesce(has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'), true),
    'of_extension', EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e' OFFSET 0),
    'membership', p.oid || ' ' || p.xmin::text || ' ' || coalesce(CASE WHEN puballtables THEN p.oid END, ({in_schema}), r.oid),
    'listed', r.oid IS NOT NULL, 'filtered', coalesce(to_json(r) ->> 'prqual', to_json(r) ->> 'prattrs') IS NOT NULL,
    'attributes', ({attributes}), 'indexes', ({indexes}), 'marks', ({marks}), 'ancestors', ({ancestors})))
  FROM tree JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = relnamespace
  LEFT JOIN pg_publication p ON pubname = $1 LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = c.oid
  WHERE c.oid = root OR relkind <> 'p' ORDER BY root, c.oid <> root, c.oid)";

// The query leaves out each key whose value is NULL, which only these can be. Any other missing key throws.
RelationFacts parse_relation(std::string_view text) {
  using nlohmann::json;
  auto table = json::parse(text);
  table.emplace("membership", "");
  table.emplace("marks", json::object());
  for (const auto* list : {"attributes", "indexes", "ancestors"}) table.emplace(list, json::array());
  for (auto& column : table.at("attributes")) {
    column.emplace("default_value", "");
    column.emplace("labels", json::array());
  }
  return table.get<RelationFacts>();
}

bool goes_into_parent(const RelationFacts& child, const Selection& selection) {
  const TableName name = child.table_name();
  const auto names_it = [&](const Pattern& pattern) { return pattern.is_name() && pattern.matches(name); };
  return !selection.includes(name) && std::ranges::none_of(selection.excluded_tables, names_it);
}

// Gives each selected table its descendants, so that it has the rows that a query of it shows. A descendant
// that is selected is a table of its own, and one that is excluded by its full name is left out. Those that
// inherit from either go with it.
void attach_children(std::vector<TableTree>& trees, const Selection& selection) {
  std::map<std::string, std::vector<const RelationFacts*>> children;  // By the parent's id.
  for (const auto& tree : trees) {
    for (const auto& ancestor : tree.table.ancestors) {
      if (ancestor.is_parent && goes_into_parent(tree.table, selection))
        children[ancestor.id].push_back(&tree.table);
    }
  }
  for (auto& tree : trees) {
    if (!children.contains(tree.table.id) || !selection.includes(tree.table.table_name())) continue;
    std::set<std::string> seen;
    for (auto pending = children.at(tree.table.id); !pending.empty();) {
      const RelationFacts& child = *pending.back();
      pending.pop_back();
      if (!seen.insert(child.id).second) continue;
      tree.children.push_back(child);
      if (children.contains(child.id)) pending.append_range(children.at(child.id));
    }
  }
}

}  // namespace

std::vector<TableTree> read_table_trees(Connection& connection, const std::string& publication,
                                        const Selection& selection, const TableIds& ids) {
  const auto sql = fmt::format(
      list_trees, fmt::arg("chosen", ids ? some_with_descendants : "c.oid > $2"),
      fmt::arg("in_schema", connection.server_version() >= 150'000 ? schema_membership : "NULL::oid"),
      fmt::arg("attributes", attributes), fmt::arg("indexes", indexes), fmt::arg("marks", marks),
      fmt::arg("ancestors", ancestors));
  const auto rows = connection.prepared(sql, {publication, ids ? text_array(*ids) : "0"});
  std::vector<TableTree> found;
  for (int row = 0; row < rows.size(); ++row) {
    auto facts = parse_relation(rows.view(row, 1));
    rows.flag(row, 0) ? found.push_back({.table = std::move(facts)})
                      : found.back().partitions.push_back(std::move(facts));
  }
  attach_children(found, selection);
  if (ids) std::erase_if(found, [&](const TableTree& tree) { return !ids->contains(tree.table.id); });
  return found;
}

std::vector<const RelationFacts*> TableTree::members() const {
  std::vector all{&table};
  for (const auto& child : children) all.push_back(&child);
  return all;
}

std::optional<PublicationFacts> read_publication(Connection& connection, const std::string& name) {
  const auto row = connection.prepared(R"(
    SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot, to_json(p) ->> 'pubgencols' = 's'
    FROM pg_publication p WHERE pubname = $1)",
                                       {name});
  if (row.size() == 0) return std::nullopt;
  return PublicationFacts{
      .has_every_operation = row.flag(0, 0), .via_root = row.flag(0, 1), .has_generated = row.flag(0, 2)};
}

Result published_tables(Connection& connection, const std::string& name) {
  return connection.prepared(R"(
    SELECT prrelid, prrelid::regclass FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
    WHERE pubname = $1)",
                             {name});
}

}  // namespace logwake::postgres
