#include "connectors/mongodb/source/check.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/read.h"
#include "connectors/mongodb/source/stream.h"

namespace logwake::mongodb {
namespace {

// The first with `$changeStreamSplitLargeEvent`.
constexpr std::array oldest_version{6, 0, 9};

// The driver ignores a server that is not in the replica set that the URL names, and does not say why.
std::optional<Reply> hello_without_set_name(const std::string& url) {
  std::vector<std::string> parts = absl::StrSplit(url, absl::ByAnyChar("?&"));
  const auto removed =
      std::erase_if(parts, [](const auto& part) { return absl::StartsWithIgnoreCase(part, "replicaSet="); });
  if (removed == 0) return std::nullopt;
  try {
    return Client{Url{parts.front() + "?" + absl::StrJoin(parts.begin() + 1, parts.end(), "&")}}.run(
        "admin", {"hello", 1});
  } catch (const Error&) {
    return std::nullopt;
  }
}

Error sharded(std::string_view what) {
  return {Remedy::intervene,
          fmt::format("the source is {}, and Logwake cannot read sharded collections yet", what),
          "use a replica set that is not part of a sharded cluster"};
}

std::optional<Error> wrong_topology(bson::Document hello, bool snapshot) {
  if (hello.string("msg") == "isdbgrid") return sharded("the router of a sharded cluster");
  if (hello.find("setName") || (snapshot && !hello.flag("isreplicaset"))) return std::nullopt;
  if (hello.flag("isreplicaset")) {
    return Error{Remedy::intervene, "the source's replica set has not been initiated",
                 "run rs.initiate() on it"};
  }
  return Error{Remedy::intervene, "the source is a standalone MongoDB server, which has no change stream",
               "restart mongod with --replSet rs0, then run rs.initiate(); one member is enough. Or use "
               "--read snapshot, with no replicaSet in the URL"};
}

// A shard shows orphaned documents, and hides from its stream those that move in and out.
bool is_shard(Client& client) {
  try {
    const auto find =
        bson::Builder{"find", "system.version"}.add("filter", bson::Builder{"_id", "shardIdentity"});
    return !client.run("admin", find).view().child("cursor").child("firstBatch").empty();
  } catch (const CommandError& error) {
    if (error.remedy() == Remedy::retry) throw;
    return false;
  }
}

std::optional<Error> too_old(Client& client) {
  const auto build = client.run("admin", {"buildInfo", 1});
  std::vector<std::int64_t> version;
  for (const auto& part : build.view().child("versionArray")) version.push_back(part.integer());
  if (!std::ranges::lexicographical_compare(version, oldest_version)) return std::nullopt;
  return Error{Remedy::intervene, fmt::format("the source is MongoDB {}", build.view().string("version")),
               "upgrade it to 6.0.9 or later"};
}

}  // namespace

std::vector<Error> check_deployment(Client& client, const std::string& url, bool snapshot) {
  Reply hello;
  try {
    hello = client.run("admin", {"hello", 1});
  } catch (const CommandError& error) {
    const auto other = hello_without_set_name(url);
    if (!other) throw;
    return {wrong_topology(other->view(), false)
                .value_or(
                    Error{error.remedy(), error.what(),
                          fmt::format("the server is in the replica set '{}', and calls itself {}: use that "
                                      "name, and add directConnection=true if that address is out of reach",
                                      other->view().string("setName"), other->view().string("me"))})};
  }
  std::vector<Error> problems;
  if (const auto problem = too_old(client)) problems.push_back(*problem);
  if (const auto problem = wrong_topology(hello.view(), snapshot)) problems.push_back(*problem);
  if (!problems.empty()) return problems;
  if (is_shard(client)) return {sharded("one shard of a cluster")};
  if (snapshot) return {};
  const Cursor may_watch{client, Member::preferred, watch_command(latest_write(client), {})};
  return {};
}

}  // namespace logwake::mongodb
