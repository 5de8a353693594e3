#include "connectors/postgres/sink/claim.h"

#include <ranges>
#include <set>

#include "connectors/kit/ownership_errors.h"
#include "connectors/postgres/sink/catalog.h"
#include "connectors/postgres/sink/check.h"
#include "connectors/postgres/sink/ddl.h"
#include "connectors/postgres/sink/table_lock.h"

namespace logwake::postgres {
namespace {

void own_all(Session& session, const Store& store, std::span<const TableName> tables) {
  const auto owners = query_each(session, tables, std::bind_front(&Store::own, &store));
  for (const auto& [table, owner] : std::views::zip(tables, owners)) {
    if (owner.text() != store.pipeline())
      throw owned_elsewhere(table.text(), owner.text(), elsewhere).about(table);
  }
}

}  // namespace

void claim_tables(Session& session, const Store& store, const std::map<TableName, SinkSchema>& schemas) {
  const std::vector<TableName> tables{std::from_range, schemas | std::views::keys};
  own_all(session, store, tables);
  const auto found = query_each(session, tables, find_relation);
  std::vector<TableName> absent;
  std::set<std::string> spaces;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const TableName& table = tables[i];
    const auto make_ready = [&] {
      if (found[i].size() == 0) {
        absent.push_back(table);
        if (spaces.insert(table.space).second) ensure_schema(session, table.space);
        return;
      }
      if (const auto problem = reason_not_to_claim(session, table)) throw Error{*problem};
      prepare_table(session, schemas.at(table));
    };
    for_table(table, [&] { on_table(session, table, make_ready); });
  }
  query_each(session, absent,
             [&](const TableName& table) { return create_table(session, schemas.at(table)); });
}

std::optional<std::vector<Column>> adopt_if_filled(Session& session, const Store& store,
                                                   const TableName& table, std::span<const Column> known) {
  return on_table(session, table, [&] -> std::optional<std::vector<Column>> {
    const auto kind = relation_kind(session, table);
    if ((kind != 'r' && kind != 'p') || table_state(session, table) != SinkTableState::filled)
      return std::nullopt;
    own_all(session, store, {&table, 1});
    return adopt_table(session, table, known);
  });
}

}  // namespace logwake::postgres
