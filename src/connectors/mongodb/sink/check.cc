#include "connectors/mongodb/sink/check.h"

#include <ranges>

#include <fmt/format.h>

#include "connectors/kit/check_each.h"
#include "connectors/kit/ownership_errors.h"
#include "connectors/mongodb/sink/catalog.h"

namespace logwake::mongodb {
namespace {

// The actions of `readWrite` that the account lacks there. None, on a server with no accounts.
std::set<std::string> lacking_actions(bson::Document account, const std::string& database) {
  std::set<std::string> lacking{"find", "insert", "update", "remove", "createCollection", "listCollections"};
  if (account.child("authenticatedUsers").empty()) return {};
  for (const auto& privilege : account.child("authenticatedUserPrivileges")) {
    const auto resource = privilege.document().child("resource");
    const bool covers =
        resource.flag("anyResource") ||
        (resource.find("db") && (resource.string("db").empty() || resource.string("db") == database));
    for (const auto& action : covers ? privilege.document().child("actions") : bson::Document{}) {
      if (action.string() == "anyAction") return {};
      lacking.erase(std::string{action.string()});
    }
  }
  return lacking;
}

}  // namespace

void require_transactions(Client& client) {
  if (client.is_router() || client.hello().view().find("setName")) return;
  throw Error{Remedy::intervene,
              "the sink is a standalone MongoDB server, which has no transactions to write exactly once with",
              "restart mongod with --replSet rs0, then run rs.initiate(); one member is enough"};
}

std::optional<Error> why_unwritable(const Store& store, const SinkCollections& found,
                                    const TargetTable& target, bool starts_anew) {
  const auto name = target.table.text();
  const auto& owner = found.record(target.table).pipeline;
  if (!owner.empty() && owner != store.pipeline()) return owned_elsewhere(name, owner, "write elsewhere");
  const auto listed = found.listed(target.table);
  if (!listed.empty() && (listed.string("type") != "collection" || listed.child("options").flag("capped"))) {
    return Error{Remedy::intervene,
                 name + " is a view, a time series or capped, so no transaction can write to it",
                 "drop it, or write elsewhere"};
  }
  if (target.adopt || (!owner.empty() && !starts_anew) || found.state(target.table) != SinkTableState::filled)
    return std::nullopt;
  return not_adopted(name, "documents", name, "drop it, or write elsewhere");
}

std::vector<Error> check_target(Store& store, std::span<const TargetTable> targets) {
  std::vector<Error> problems;
  std::set<std::string> databases{store.database()};
  for (const auto& target : targets) databases.insert(target.table.space);
  const auto status =
      store.client().run("admin", bson::Builder{"connectionStatus", 1}.add("showPrivileges", true));
  for (const auto& database : databases) {
    if (lacking_actions(status.view().child("authInfo"), database).empty()) continue;
    problems.emplace_back(Remedy::intervene,
                          fmt::format("the sink's account may not write in the database '{}'", database),
                          fmt::format("give it the role 'readWrite' on '{}'", database));
  }
  if (!problems.empty()) return problems;
  const SinkCollections found{
      store, std::vector<TableName>{std::from_range, targets | std::views::transform(&TargetTable::table)}};
  return check_each(targets, [&](const TargetTable& target) {
    return std::vector{why_unwritable(store, found, target, false)};
  });
}

}  // namespace logwake::mongodb
