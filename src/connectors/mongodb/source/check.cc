#include "connectors/mongodb/source/check.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/shell_word.h"
#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/cluster_time.h"

namespace logwake::mongodb {
namespace {

// The first version with `$changeStreamSplitLargeEvent`.
constexpr std::array oldest_version{6, 0, 9};
constexpr std::array first_to_stream_apply_ops{6, 1, 0};

// The driver ignores a server that is not in the replica set that the URL names, and does not say why.
std::optional<Reply> hello_without_set_name(const Login& login) {
  std::vector<std::string> parts = absl::StrSplit(login.url, absl::ByAnyChar("?&"));
  const auto removed =
      std::erase_if(parts, [](const auto& part) { return absl::StartsWithIgnoreCase(part, "replicaSet="); });
  if (removed == 0) return std::nullopt;
  try {
    return Client{Url{{.url = parts.front() + "?" + absl::StrJoin(parts.begin() + 1, parts.end(), "&"),
                       .password = login.password}}}
        .hello();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Error> wrong_topology(bson::Document hello, bool follows_log) {
  if (hello.string("msg") == "isdbgrid" || hello.find("setName") ||
      (!follows_log && !hello.flag("isreplicaset")))
    return std::nullopt;
  if (hello.flag("isreplicaset")) {
    return Error{Remedy::intervene, "the source's replica set has not been initiated",
                 "run rs.initiate() on it"};
  }
  return Error{Remedy::intervene, "the source is a standalone MongoDB server, which has no change stream",
               "restart mongod with --replSet rs0, then run rs.initiate(); one member is enough. Or use "
               "--read poll or --read snapshot, with no replicaSet in the URL"};
}

// A shard shows orphaned documents, and hides from its stream those that move in and out.
bool is_shard(Client& client) {
  if (client.is_router()) return false;
  const auto reply = client.run_if_allowed(
      "admin", bson::Builder{"find", "system.version"}.add("filter", bson::Builder{"_id", "shardIdentity"}));
  return reply && !first_batch(*reply).empty();
}

std::optional<Error> why_not_watch(Client& client, const StreamOptions& stream) {
  try {
    const Cursor opened{client, ReadFrom::preferred, stream.scope.command_database(),
                        watch_command(latest_write(client), stream)};
    return std::nullopt;
  } catch (const CommandError& error) {
    if (error.code() == code::unauthorized) {
      return Error{
          Remedy::intervene, "the account may not open a change stream that takes in the selection",
          fmt::format(
              "give it the role '{}', or one with the privilege {}; or select less, or use --read poll",
              stream.scope.database.empty() ? "readAnyDatabase" : "read", stream.scope.privilege())};
    }
    if (error.remedy() != Remedy::intervene || stream.stages.view().empty()) throw;
    return Error{Remedy::reconfigure, fmt::format("source.pipeline fails: {}", error.what()),
                 "use only stages that a change stream takes, such as $match and $project"};
  }
}

// The server's version, if it is older than `wanted`.
std::optional<std::string> version_before(Client& client, const std::array<int, 3>& wanted) {
  const auto build = client.run("admin", {"buildInfo", 1});
  std::vector<std::int64_t> version;
  for (const auto& part : build.view().child("versionArray")) version.push_back(part.integer());
  if (!std::ranges::lexicographical_compare(version, wanted)) return std::nullopt;
  return std::string{build.view().string("version")};
}

std::vector<Error> check_deployment(Client& client, const Login& login, bool follows_log,
                                    const StreamOptions& stream) {
  Reply hello;
  try {
    hello = client.hello();
  } catch (const CommandError& error) {
    const auto other = hello_without_set_name(login);
    if (!other) throw;
    if (other->view().string("msg") == "isdbgrid") {
      return {Error{Remedy::reconfigure, "the source is a router, mongos, and its URL names a replica set",
                    "remove replicaSet from the URL"}};
    }
    return {wrong_topology(other->view(), true)
                .value_or(
                    Error{error.remedy(), error.what(),
                          fmt::format("the server is in the replica set '{}', and calls itself {}: use that "
                                      "name, and add directConnection=true if that address is out of reach",
                                      other->view().string("setName"), other->view().string("me"))})};
  }
  std::vector<Error> problems;
  if (const auto version = version_before(client, oldest_version))
    problems.emplace_back(Remedy::intervene, "the source is MongoDB " + *version,
                          "upgrade it to 6.0.9 or later");
  if (const auto problem = wrong_topology(hello.view(), follows_log)) problems.push_back(*problem);
  if (!problems.empty()) return problems;
  if (is_shard(client))
    problems.emplace_back(Remedy::intervene, "the source is one shard of a cluster",
                          "name a router, mongos, in the URL");
  if (const auto problem = follows_log ? why_not_watch(client, stream) : std::nullopt)
    problems.push_back(*problem);
  return problems;
}

// A notice for each kind of write that this server's change stream leaves out.
std::vector<std::string> unstreamed_writes(Client& client) {
  const auto version = version_before(client, first_to_stream_apply_ops);
  if (!version) return {};
  return {
      fmt::format("MongoDB {} leaves the writes of an atomic applyOps command out of its change stream, so "
                  "run 'logwake resync' after one",
                  *version)};
}

// A notice for each selected collection that every poll would have to read whole.
std::vector<std::string> unindexed_cursors(Client& client, const Selection& selection,
                                           const std::string& field) {
  std::vector<std::string> notices;
  for (const auto& collection : field == "_id" ? std::vector<Collection>{} : list_collections(client)) {
    const TableName& name = collection.discovered.table.name;
    const auto indexes = selection.includes(name)
                             ? client.run_if_allowed(name.space, {"listIndexes", name.name})
                             : std::nullopt;
    bool is_indexed = !indexes;
    for (const auto& index : indexes ? first_batch(*indexes) : bson::Document{}) {
      std::vector<std::string_view> paths;
      for (const auto& part : index.document().child("key")) paths.push_back(part.name());
      is_indexed = is_indexed || (paths.size() > 1 && paths[0] == field && paths[1] == "_id");
    }
    if (!is_indexed)
      notices.push_back(fmt::format("{} has no index on {{\"{}\": 1, _id: 1}}, so a poll can read much of it",
                                    name.text(), field));
  }
  return notices;
}

}  // namespace

Diagnosis check_source(Client& client, const SourceOptions& options, const StreamOptions& stream) {
  using enum SourceOptions::Read;
  Diagnosis found{.problems = check_deployment(client, options.login, options.read == log, stream)};
  if (!found.problems.empty()) return found;
  if (options.read == log) found.notices = unstreamed_writes(client);
  if (options.read == poll) found.notices = unindexed_cursors(client, options.selection, options.poll.field);
  return found;
}

std::optional<Error> why_unreadable(Client& client, const TableName& collection) {
  try {
    client.run(collection.space,
               bson::Builder{"find", collection.name}.add("batchSize", 0).add("singleBatch", true));
    return std::nullopt;
  } catch (const CommandError& error) {
    if (error.code() != code::unauthorized) throw;
    const Scope scope{.database = collection.space, .collection = collection.name};
    return Error{
        Remedy::intervene, collection.text() + " may not be read by this account",
        fmt::format(
            "give it a role with the privilege {}, or leave the collection out with {} in tables: or --table",
            scope.privilege(R"("find")"), shell_word("!" + collection.text()))};
  }
}

std::vector<Scope> readable_scopes(Client& client) {
  const auto reply =
      client.run_if_allowed("admin", bson::Builder{"connectionStatus", 1}.add("showPrivileges", true));
  if (!reply) return {};
  std::vector<Scope> readable;
  const auto account = reply->view().child("authInfo");
  // With nobody signed in, collections can be listed only if the server checks no privileges.
  if (account.child("authenticatedUsers").empty()) readable.emplace_back();
  for (const auto& privilege : account.child("authenticatedUserPrivileges")) {
    const auto resource = privilege.document().child("resource");
    if (!resource.find("collection")) continue;
    for (const auto& action : privilege.document().child("actions")) {
      if (action.string() == "find")
        readable.emplace_back(std::string{resource.string("db")}, std::string{resource.string("collection")});
    }
  }
  return readable;
}

}  // namespace logwake::mongodb
