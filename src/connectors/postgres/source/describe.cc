#include "connectors/postgres/source/describe.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "connectors/postgres/source/declaration.h"
#include "connectors/postgres/source/fingerprint.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

const IndexFacts* find_index(const RelationFacts& table, bool IndexFacts::* flag) {
  const auto found = std::ranges::find_if(table.indexes, flag);
  return found == table.indexes.end() ? nullptr : &*found;
}

const AttributeFacts& attribute(const RelationFacts& table, int number) {
  return table.attributes.at(static_cast<std::size_t>(number - 1));
}

// Null under FULL, and where there is none. A deferrable key is no replica identity.
const IndexFacts* identity_index(const RelationFacts& table) {
  if (table.identity != "d" && table.identity != "i") return nullptr;
  const auto* index = find_index(table, table.identity == "d" ? &IndexFacts::primary : &IndexFacts::identity);
  return index != nullptr && index->immediate ? index : nullptr;
}

// By name, as a partition numbers its columns in its own way.
std::set<std::string> identity_of(const RelationFacts& table) {
  const auto* index = identity_index(table);
  std::set<std::string> names;
  for (const auto& column : table.attributes) {
    if (!column.dropped &&
        (table.identity == "f" || (index != nullptr && std::ranges::contains(index->columns, column.number))))
      names.insert(column.name);
  }
  return names;
}

class Describer {
 public:
  Describer(Connection& connection, Types& types, const Terms& terms)
      : connection_{connection},
        types_{types},
        terms_{terms},
        is_recent_{connection.server_version() >= publishes_generated_since} {
    const PublicationFacts own{.has_every_operation = true, .via_root = true, .has_generated = is_recent_};
    publication_ =
        terms.owns_publication ? own : read_publication(connection, terms.publication).value_or(own);
  }

  Discovered describe(const Family& family) {
    const auto& table = family.table;
    Discovered found{.table = {.name = {.space = table.space, .name = table.name}, .id = table.id},
                     .obstacle = reason_to_pass(table),
                     .definition = std::make_shared<const Definition>(define(family))};
    if (found.obstacle) return found;
    found.obstacle = reason_to_block(family);
    found.blocked = found.obstacle.has_value();
    return found;
  }

 private:
  bool is_logged(const AttributeFacts& column) const {
    return !terms_.follows_log || column.generated.empty() ||
           (column.generated == "s" && publication_.has_generated);
  }

  Definition define(const Family& family) {
    const auto& table = family.table;
    Definition definition{.key = key_of(table), .fingerprint = fingerprint(family)};
    const auto identity = identity_of(table);
    for (const auto& facts : table.attributes) {
      if (facts.dropped) continue;
      auto& column =
          definition.columns.emplace_back(types_.resolve(connection_, facts.type, facts.modifier).column);
      column.id = facts.number;
      column.name = facts.name;
      column.initial = initial_of(family, facts);
      column.declaration = declaration_of(facts);
      if (!is_logged(facts)) definition.computed.insert(column.id);
      if (is_logged(facts) && (!terms_.follows_log || identity.contains(column.name)))
        definition.identity.insert(column.id);
    }
    for (const auto& index : table.indexes) {
      if (index.immediate &&
          std::ranges::all_of(index.columns, [&](int number) { return attribute(table, number).required; }))
        definition.unique.emplace_back(std::from_range, index.columns);
    }
    definition.parts.insert_range(family.partitions | std::views::transform(&RelationFacts::id));
    return definition;
  }

  // The primary key, unless deletes are logged by an index that lacks a part of it.
  std::vector<int> key_of(const RelationFacts& table) const {
    const auto* primary = find_index(table, &IndexFacts::primary);
    const auto* logged = terms_.follows_log ? identity_index(table) : nullptr;
    const auto is_carried = [&](int number) {
      return logged == nullptr || std::ranges::contains(logged->columns, number);
    };
    if (primary != nullptr && std::ranges::all_of(primary->columns, is_carried)) return primary->columns;
    return logged == nullptr ? std::vector<int>{} : logged->columns;
  }

  // A partitioned table has no rows of its own, so only its partitions know.
  static std::optional<std::string> initial_of(const Family& family, const AttributeFacts& column) {
    if (column.has_initial) return column.initial;
    for (const auto& partition : family.partitions) {
      const auto found = std::ranges::find(partition.attributes, column.name, &AttributeFacts::name);
      if (found != partition.attributes.end() && found->has_initial) return found->initial;
    }
    return std::nullopt;
  }

  std::optional<Error> reason_to_pass(const RelationFacts& table) const {
    const auto reason = [&](std::string_view cause, const std::string& fix) {
      return Error{Remedy::intervene, fmt::format("{}.{} {}", table.space, table.name, cause), fix};
    };
    const bool is_table = table.kind == "r" || table.kind == "p";
    if (table.of_extension && (!is_table || !table.owned) && table.membership.empty())
      return reason("belongs to an extension", "leave it out of tables:");
    if (!terms_.follows_log) return std::nullopt;
    if (!is_table)
      return reason(
          table.kind == "f" ? "is a foreign table, which has no log" : "is a view, which has no log",
          "read it with --read snapshot, or select the tables beneath it");
    if (!table.logged)
      return reason("is UNLOGGED", fmt::format("ALTER TABLE {} SET LOGGED, or read it with --read snapshot",
                                               table.sql_name));
    if (terms_.owns_publication || !table.membership.empty()) return std::nullopt;
    return reason(
        "is not in the publication " + terms_.publication,
        fmt::format("ALTER PUBLICATION {} ADD TABLE {}", quote(terms_.publication), table.sql_name));
  }

  std::optional<Error> reason_to_block(const Family& family) {
    const auto& root = family.table;
    const auto reason = [&](const RelationFacts& table, const std::pair<std::string, std::string>& fault) {
      const auto name = fmt::format("{}.{}", root.space, root.name);
      return Error{
          Remedy::intervene,
          &table == &root ? fmt::format("{} {}", name, fault.first)
                          : fmt::format("the partition {} of {} {}", table.sql_name, name, fault.first),
          fmt::format("{}, or leave the table out with \"!{}\" in tables: or --table", fault.second, name)};
    };
    if (const auto fault = fault_in(root, root)) return reason(root, *fault);
    for (const auto& partition : family.partitions) {
      if (const auto fault = fault_in(partition, root)) return reason(partition, *fault);
    }
    if (const auto fault = terms_.follows_log ? fault_in_publishing(root) : std::nullopt)
      return reason(root, *fault);
    return std::nullopt;
  }

  using Fault = std::optional<std::pair<std::string, std::string>>;  // A cause and its fix.

  Fault fault_in(const RelationFacts& table, const RelationFacts& root) {
    if (!table.readable) {
      return {{"may not be read by this role",
               fmt::format("GRANT USAGE ON SCHEMA {0} TO {2} and GRANT SELECT ON {1} TO {2}",
                           quote(table.space), table.sql_name, role())}};
    }
    if (table.secured)
      return {
          {"has row-level security, which could hide rows", fmt::format("ALTER ROLE {} BYPASSRLS", role())}};
    if (!terms_.follows_log) return std::nullopt;
    if (!table.logged || table.kind == "f") return {{"is not logged", "make it a logged table"}};

    const auto identity = identity_of(table);
    const auto full = fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", table.sql_name);
    if (identity.empty())
      return {{"has no replica identity, so publishing it would make its updates and deletes fail", full}};
    if (!std::ranges::includes(identity, identity_of(root)))
      return {{"has a narrower replica identity than its root", full}};
    const auto is_refused = [&](const AttributeFacts& column) {
      return identity.contains(column.name) && !is_logged(column);
    };
    if (!is_recent_ || std::ranges::none_of(table.attributes, is_refused)) return std::nullopt;
    return {
        {"has a generated column in its replica identity that is not published, which would make its updates "
         "fail",
         fmt::format("give it a primary key without that column and ALTER TABLE {} REPLICA IDENTITY DEFAULT",
                     table.sql_name)}};
  }

  Fault fault_in_publishing(const RelationFacts& table) {
    const auto publication = quote(terms_.publication);
    if (terms_.owns_publication && !table.owned && table.membership.empty()) {
      return {{"is not this role's, and only its owner can publish it",
               fmt::format(
                   "GRANT the owner's role TO {}, or name a publication that holds it in source.publication",
                   role())}};
    }
    if (table.filtered) return {{"is published with a row filter or a column list", "publish it whole"}};
    if (table.kind != "p" || publication_.via_root) return std::nullopt;
    return {{"is published by its partitions",
             fmt::format("ALTER PUBLICATION {} SET (publish_via_partition_root = true)", publication)}};
  }

  const std::string& role() {
    if (role_.empty()) role_ = connection_.query("SELECT quote_ident(current_user)").text();
    return role_;
  }

  Connection& connection_;
  Types& types_;
  const Terms& terms_;
  bool is_recent_;
  PublicationFacts publication_;
  std::string role_;
};

}  // namespace

std::vector<Discovered> describe_tables(Connection& connection, Types& types, const Terms& terms,
                                        const std::optional<std::string>& id) {
  Describer describer{connection, types, terms};
  std::vector<Discovered> tables;
  for (const auto& family : read_families(connection, terms.publication, id))
    tables.push_back(describer.describe(family));
  std::ranges::sort(tables, {}, [](const Discovered& found) -> const TableName& { return found.table.name; });
  return tables;
}

}  // namespace logwake::postgres
