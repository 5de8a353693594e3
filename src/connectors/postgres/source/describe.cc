#include "connectors/postgres/source/describe.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "connectors/kit/obstacles.h"
#include "connectors/postgres/source/fingerprint.h"
#include "connectors/postgres/source/keys.h"
#include "connectors/postgres/source/names_in_values.h"
#include "connectors/postgres/source/parse_value_text.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

// The text of a constant, as in 7, true or 'a'::text. Debezium ends it at any quote, and keys have to agree.
std::optional<std::string> constant_in(std::string_view expression) {
  if (!absl::ConsumePrefix(&expression, "'")) {
    const bool is_bare = expression.find_first_not_of("0123456789.") == std::string_view::npos;
    return is_bare || expression == "true" || expression == "false" ? std::optional{std::string{expression}}
                                                                    : std::nullopt;
  }
  return std::string{expression.substr(0, expression.find('\''))};
}

Declaration declaration_of(const AttributeFacts& column) {
  Declaration declaration{
      .type = column.labels.empty() ? "" : "enum", .labels = column.labels, .required = column.required};
  if (column.default_value.empty()) return declaration;
  declaration.default_value = constant_in(column.default_value);
  declaration.has_computed_default = !declaration.default_value;
  return declaration;
}

// The numbers of the columns that the options of the table's ancestors leave out.
std::set<int> withheld_columns(const RelationFacts& table, const std::vector<int>& key,
                               const Selection& selection) {
  std::set<int> excluded_by_ancestor;
  for (const auto& ancestor : table.ancestors) {
    const auto options = selection.options({.space = ancestor.space, .name = ancestor.name});
    for (const auto& column : table.attributes) {
      const auto names_it = [&](const auto& name) { return absl::EqualsIgnoreCase(name, column.name); };
      const bool is_unlisted = options.columns && std::ranges::contains(ancestor.columns, column.name) &&
                               !options.columns->contains(column.name) &&
                               !std::ranges::contains(key, column.number);
      if (!column.dropped && (is_unlisted || std::ranges::any_of(options.exclude, names_it)))
        excluded_by_ancestor.insert(column.number);
    }
  }
  return excluded_by_ancestor;
}

class Describer {
 public:
  Describer(Connection& connection, TypeCache& types, const CaptureOptions& capture)
      : connection_{connection},
        types_{types},
        capture_{capture},
        symbols_{connection},
        can_publish_generated_{connection.server_version() >= publishes_generated_since} {
    const PublicationFacts own{
        .has_every_operation = true, .via_root = true, .has_generated = can_publish_generated_};
    publication_ =
        capture.owns_publication ? own : read_publication(connection, capture.publication).value_or(own);
  }

  Discovered describe(const TableTree& tree, const Keys& keys) {
    const auto& table = tree.table;
    Discovered found{.table = {.name = table.table_name(), .id = table.id},
                     .obstacle = reason_to_skip(tree),
                     .schema = std::make_shared<const SourceSchema>(schema_of(tree, keys))};
    if (found.obstacle) return found;
    found.obstacle = reason_to_block(tree, keys);
    found.blocked = found.obstacle.has_value();
    return found;
  }

 private:
  bool is_logged(const AttributeFacts& column) const {
    return !capture_.follows_log || column.generated.empty() ||
           (column.generated == "s" && publication_.has_generated);
  }

  SourceSchema schema_of(const TableTree& tree, const Keys& keys) {
    const auto& table = tree.table;
    SourceSchema schema{.key = keys.key,
                        .unique = keys.unique,
                        .excluded_by_ancestor = withheld_columns(table, keys.key, capture_.selection)};
    std::optional<int> money_scale;
    for (const auto& facts : table.attributes) {
      if (facts.dropped) continue;
      const auto type = types_.resolve(connection_, facts.type, facts.modifier);
      if (type.format && capture_.follows_log) symbols_.add_all_of(*type.format, schema.symbols);
      if (type.holds_money) money_scale = types_.money_scale();
      auto& column = schema.columns.emplace_back(type.column);
      column.id = facts.number;
      column.name = facts.name;
      column.initial = initial_of(tree, facts);
      if (column.initial && type.money_scale)
        column.initial = money_as_numeric(*column.initial, *type.money_scale);
      column.declaration = declaration_of(facts);
      auto& default_value = column.declaration.default_value;
      // A default that was given as a number is shown as one.
      if (default_value && type.money_scale && facts.default_value.contains("::money"))
        default_value = money_as_numeric(*default_value, *type.money_scale);
      if (!is_logged(facts)) schema.computed.insert(column.id);
      if (is_logged(facts) && (!capture_.follows_log || keys.identity.contains(column.name)))
        schema.replica_identity.insert(column.id);
    }
    if (!tree.children.empty() && !keys.key.empty()) add_origin(schema);
    schema.parts.insert_range(tree.partitions | std::views::transform(&RelationFacts::id));
    schema.parts.insert_range(tree.children | std::views::transform(&RelationFacts::id));
    for (const auto& ancestor : table.ancestors)
      schema.ancestors.insert(ancestor.space + "." + ancestor.name);
    schema.fingerprint = fingerprint_of(tree, schema.symbols, money_scale);
    return schema;
  }

  static void add_origin(SourceSchema& schema) {
    schema.columns.push_back(origin_column());
    schema.key.push_back(origin_column_id);
    schema.replica_identity.insert(origin_column_id);
    for (auto& unique : schema.unique) unique.insert(origin_column_id);
  }

  // A partitioned table has no rows of its own, so only its partitions know.
  static std::optional<std::string> initial_of(const TableTree& tree, const AttributeFacts& column) {
    if (column.has_initial) return column.initial;
    for (const auto& partition : tree.partitions) {
      const auto found = std::ranges::find(partition.attributes, column.name, &AttributeFacts::name);
      if (found != partition.attributes.end() && found->has_initial) return found->initial;
    }
    return std::nullopt;
  }

  std::optional<Error> reason_to_skip(const TableTree& tree) const {
    const auto& table = tree.table;
    const auto reason = [&](std::string_view cause, const std::string& fix) {
      return Error{Remedy::intervene, fmt::format("{}.{} {}", table.space, table.name, cause), fix};
    };
    const bool is_table = table.kind == "r" || table.kind == "p";
    if (table.of_extension && (!is_table || !table.owned) && table.membership.empty())
      return reason("belongs to an extension", "leave it out of tables:");
    if (!capture_.follows_log) return std::nullopt;
    if (!is_table)
      return reason(
          table.kind == "f" ? "is a foreign table, which has no log" : "is a view, which has no log",
          "read it with --read snapshot, or select the tables beneath it");
    if (!table.logged)
      return reason("is UNLOGGED", fmt::format("ALTER TABLE {} SET LOGGED, or read it with --read snapshot",
                                               table.sql_name));
    if (capture_.owns_publication || !table.membership.empty()) return std::nullopt;
    // Without an identity, a published table refuses its updates and deletes.
    std::string identities = identity_of(table).empty() ? full_identity(table) + " " : "";
    for (const auto* parts : {&tree.partitions, &tree.children}) {
      for (const auto& part : *parts)
        identities += identity_of(part).empty() ? full_identity(part) + " " : "";
    }
    return reason("is not in the publication " + capture_.publication,
                  fmt::format("{}ALTER PUBLICATION {} ADD TABLE {}", identities, quote(capture_.publication),
                              table.sql_name));
  }

  // Gathers every problem of the table and of its parts, so that one fix removes them all.
  std::optional<Error> reason_to_block(const TableTree& tree, const Keys& keys) {
    const auto& root = tree.table;
    const auto name = root.table_name().text();
    Obstacles obstacles;
    obstacles.add(name, problems_in(root, root));
    if (capture_.follows_log) obstacles.add(name, problems_in_publishing(root));
    for (const auto& partition : tree.partitions)
      obstacles.add(fmt::format("the partition {} of {}", partition.sql_name, name),
                    problems_in(partition, root));
    if (!capture_.follows_log) return obstacles.error(name, "the table");
    const bool is_only_children = obstacles.empty();
    std::vector<std::string> children;
    for (const auto& child : tree.children) {
      const auto own = child.table_name().text();
      if (obstacles.add(fmt::format("{}, whose rows are in {},", own, name), problems_in_child(child)))
        children.push_back(own);
    }
    if (is_only_children && children.size() == 1) return obstacles.error(children.front(), "its rows");
    if (!obstacles.empty()) return obstacles.error(name, "the table");

    std::string statements;
    for (const auto* member : tree.members()) {
      if (keys.key.empty() && member->identity != "f") statements += full_identity(*member) + " ";
    }
    if (!statements.empty())
      obstacles.add(name, {{"has no key in common with the tables that inherit from it",
                            statements + "or give them all one primary key;"}});
    return obstacles.error(name, "the table");
  }

  static std::string full_identity(const RelationFacts& table) {
    return fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL;", table.sql_name);
  }

  std::vector<Problem> problems_in(const RelationFacts& table, const RelationFacts& root) {
    std::vector<Problem> problems;
    if (!table.readable) {
      problems.emplace_back("may not be read by this role",
                            fmt::format("GRANT USAGE ON SCHEMA {} TO {};", quote(table.space), role()));
      problems.emplace_back("", fmt::format("GRANT SELECT ON {} TO {};", table.sql_name, role()));
    }
    if (table.secured)
      problems.emplace_back("has row-level security, which could hide rows",
                            fmt::format("ALTER ROLE {} BYPASSRLS;", role()));
    if (!capture_.follows_log) return problems;
    if (table.kind == "f") {
      problems.emplace_back("is not logged", "make it a table of this database;");
      return problems;
    }
    if (!table.logged)
      problems.emplace_back("is not logged", fmt::format("ALTER TABLE {} SET LOGGED;", table.sql_name));

    const auto identity = identity_of(table);
    const auto of_root = identity_of(root);
    const auto is_refused = [&](const AttributeFacts& column) {
      return identity.contains(column.name) && !is_logged(column);
    };
    if (identity.empty()) {
      problems.emplace_back(
          "has no replica identity, so publishing it would make its updates and deletes fail",
          full_identity(table));
    } else if (!std::ranges::includes(identity, of_root) || (of_root.empty() && table.identity != "f")) {
      // A root with no identity is about to get the widest.
      problems.emplace_back("has a narrower replica identity than its root", full_identity(table));
    } else if (can_publish_generated_ && std::ranges::any_of(table.attributes, is_refused)) {
      problems.emplace_back(
          "has a generated column in its replica identity that is not published, which would make its "
          "updates fail",
          fmt::format(
              "give it a primary key without that column and ALTER TABLE {} REPLICA IDENTITY DEFAULT;",
              table.sql_name));
    }
    return problems;
  }

  std::vector<Problem> problems_in_child(const RelationFacts& child) {
    auto problems = problems_in(child, child);
    if (capture_.owns_publication || !child.membership.empty()) {
      problems.append_range(problems_in_publishing(child));
    } else {
      problems.emplace_back("is not in the publication " + capture_.publication,
                            fmt::format("ALTER PUBLICATION {} ADD TABLE ONLY {};",
                                        quote(capture_.publication), child.sql_name));
    }
    return problems;
  }

  std::vector<Problem> problems_in_publishing(const RelationFacts& table) {
    const auto publication = quote(capture_.publication);
    std::vector<Problem> problems;
    if (capture_.owns_publication && !table.owned && table.membership.empty()) {
      problems.emplace_back(
          "is not this role's, and only its owner can publish it",
          fmt::format("GRANT {} TO {}; or name a publication that holds it in source.publication;",
                      table.owner, role()));
    }
    if (table.filtered) {
      problems.emplace_back(
          "is published with a row filter or a column list",
          fmt::format("ALTER PUBLICATION {0} DROP TABLE ONLY {1}; ALTER PUBLICATION {0} ADD TABLE ONLY {1};",
                      publication, table.sql_name));
    }
    if (table.kind == "p" && !publication_.via_root) {
      problems.emplace_back(
          "is published by its partitions",
          fmt::format("ALTER PUBLICATION {} SET (publish_via_partition_root = true);", publication));
    }
    return problems;
  }

  const std::string& role() {
    if (role_.empty()) role_ = connection_.query("SELECT quote_ident(current_user)").text();
    return role_;
  }

  Connection& connection_;
  TypeCache& types_;
  const CaptureOptions& capture_;
  SymbolReader symbols_;
  bool can_publish_generated_;
  PublicationFacts publication_;
  std::string role_;
};

Hierarchy hierarchy_of(const TableTree& tree, const Keys& keys) {
  Hierarchy hierarchy{.parent = {.name = tree.table.table_name(), .id = tree.table.id},
                      .identity = keys.identity,
                      .has_origin = !keys.key.empty()};
  for (const auto& column : tree.table.attributes) {
    if (!column.dropped) hierarchy.columns.push_back(column.name);
  }
  for (const auto* facts : tree.members()) {
    auto& member = hierarchy.members[facts->id];
    member.is_published = !facts->membership.empty();
    for (const auto& column : facts->attributes) {
      if (!column.dropped && !std::ranges::contains(hierarchy.columns, column.name))
        member.own_columns.insert(column.name);
    }
  }
  return hierarchy;
}

}  // namespace

std::vector<Discovered> describe_tables(Connection& connection, TypeCache& types,
                                        const CaptureOptions& capture, const TableIds& ids,
                                        Hierarchies* hierarchies) {
  const auto read_number = hierarchies != nullptr ? hierarchies->next_read_number() : 0;
  const auto trees = read_table_trees(connection, capture.publication, capture.selection, ids);
  for (const auto& tree : trees) {
    for (const auto& [name, mark] : tree.table.marks) {
      if (name.starts_with("fields ")) types.note_fields(name, mark);
    }
  }
  Describer describer{connection, types, capture};
  std::vector<Discovered> tables;
  std::vector<Hierarchy> parents;
  for (const auto& tree : trees) {
    const auto keys = keys_of(tree, capture.follows_log);
    tables.push_back(describer.describe(tree, keys));
    if (!tree.children.empty()) parents.push_back(hierarchy_of(tree, keys));
  }
  if (hierarchies != nullptr) hierarchies->update(read_number, ids, std::move(parents));
  std::ranges::sort(tables, {}, [](const Discovered& found) -> const TableName& { return found.table.name; });
  return tables;
}

}  // namespace logwake::postgres
