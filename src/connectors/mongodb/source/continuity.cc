#include "connectors/mongodb/source/continuity.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/names.h"
#include "connectors/mongodb/source/read.h"
#include "connectors/mongodb/source/stream.h"

namespace logwake::mongodb {
namespace {

constexpr std::string_view id_marker = " with id ";

std::string replica_set_id(Client& client) {
  try {
    const auto reply = client.run("admin", {"replSetGetConfig", 1});
    return absl::BytesToHexString(
        reply.view().child("config").child("settings").at("replicaSetId").object_id());
  } catch (const CommandError& error) {
    if (error.remedy() == Remedy::retry) throw;
    return {};
  }
}

// Whether an event that passes `filter` lies between the two times. Empty if the oplog starts later.
std::optional<bool> has_event(Client& client, ClusterTime from, ClusterTime to, bson::Builder filter) {
  try {
    Cursor cursor{client, Member::primary, watch_command(from, {.filter = std::move(filter)})};
    // The stream shows only what a majority has, which lags for a while after a restart.
    await_majority(client, to);
    cursor.set_batch_size(1);
    cursor.advance(std::chrono::milliseconds{1});
    return !cursor.batch().empty() && time_of(cursor.batch().first().document().child("_id")) <= to;
  } catch (const CommandError& error) {
    if (error.remedy() != Remedy::resync) throw;
    return std::nullopt;
  }
}

// Empty if the oplog starts later, or may not be read.
std::optional<bool> has_entry(Client& client, ClusterTime time) {
  const auto first = [&](const bson::Builder& filter) -> std::optional<ClusterTime> {
    const auto reply = client.run("local", bson::Builder{"find", "oplog.rs"}
                                               .add("filter", filter)
                                               .add("projection", bson::Builder{"ts", 1})
                                               .add("limit", 1)
                                               .add("singleBatch", true));
    const auto entries = reply.view().child("cursor").child("firstBatch");
    return entries.empty() ? std::nullopt : std::optional{entries.first().document().at("ts").timestamp()};
  };
  try {
    if (first({"ts", bson::Builder{"$gte", bson::Timestamp{time}}}) == time) return true;
    return first({}) > time ? std::nullopt : std::optional{false};
  } catch (const CommandError& error) {
    if (error.remedy() == Remedy::retry) throw;
    return std::nullopt;
  }
}

bool lacks_witness(Client& client, StreamPosition position) {
  if (position.witness == 0) return false;
  return (position.witness_is_event ? has_event(client, position.witness, position.witness, {})
                                    : has_entry(client, position.witness)) == false;
}

bool knows_a_collection(Client& client, const Acquaintance& earlier) {
  bson::Builder uuids;
  const auto collections = list_collections(client);
  for (const auto& table : earlier.tables) {
    const auto is_it = [&](const Collection& found) { return found.discovered.table.id == table.id; };
    if (std::ranges::any_of(collections, is_it)) return true;
    uuids.push(bson::Binary{.subtype = BSON_SUBTYPE_UUID, .bytes = uuid_bytes(table.id)});
  }
  const bson::Builder their_uuids{"$in", uuids.array()};
  const auto mentions = bson::Builder{}
                            .push(bson::Builder{"collectionUUID", their_uuids})
                            .push(bson::Builder{"operationDescription.dropTarget", their_uuids});
  return earlier.tables.empty() || has_event(client, StreamPosition::parse(earlier.position).time,
                                             latest_write(client), {"$or", mentions.array()})
                                       .value_or(false);
}

}  // namespace

StreamPosition head_of(Client& client) {
  // A witness must not be one that a failover can take back.
  const auto hello = client.run("admin", {"hello", 1});
  const auto safe = hello.view().child("lastWrite").child("majorityOpTime").find("ts");
  return {.time = latest_write(client), .witness = safe.transform(&bson::Element::timestamp).value_or(0)};
}

std::string identify(Client& client) {
  const auto hello = client.run("admin", {"hello", 1});
  if (!hello.view().find("setName"))
    return fmt::format("MongoDB database {} at {}", client.database(), client.first_host());
  const auto id = replica_set_id(client);
  return fmt::format("MongoDB database {} on replica set {}{}{}", client.database(),
                     hello.view().string("setName"), id.empty() ? "" : id_marker, id);
}

bool is_same_deployment(Client& client, const Acquaintance& earlier) {
  using NameAndId = std::pair<std::string, std::string>;
  const NameAndId then = absl::StrSplit(earlier.identity, id_marker);
  const NameAndId now = absl::StrSplit(identify(client), id_marker);
  if (then.first != now.first) return false;
  if (!then.second.empty() && !now.second.empty()) return then.second == now.second;
  // Snapshots leave no position from which the log could vouch for it, and each run compares everything.
  return earlier.position.empty() || knows_a_collection(client, earlier);
}

void require_same_history(Client& client, StreamPosition position) {
  if (position.time > latest_write(client) || lacks_witness(client, position)) {
    throw Error{Remedy::resync, "MongoDB lacks changes that it had before, as after a restore from a backup"};
  }
}

}  // namespace logwake::mongodb
