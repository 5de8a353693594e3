#include "connectors/mongodb/source/cluster_time.h"

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/watch_command.h"

namespace logwake::mongodb {

ClusterTime latest_write(Client& client) {
  const auto hello = client.hello();
  if (client.is_router()) return hello.view().child("$clusterTime").at("clusterTime").timestamp();
  if (!hello.view().find("lastWrite"))
    throw Error{Remedy::retry, "MongoDB is not serving as a replica set member"};
  return hello.view().child("lastWrite").child("opTime").at("ts").timestamp();
}

ClusterTime latest_write_anywhere(Client& client, const Scope& scope) {
  if (!client.is_router()) return latest_write(client);
  advance_idle_shards(client, scope);
  const ClusterTime time = latest_write(client);
  // Tells every shard this time, so that none can give a later write an earlier one.
  advance_idle_shards(client, scope);
  return time;
}

bson::Builder majority_after(ClusterTime floor) {
  if (floor == 0) return {"level", "local"};
  return bson::Builder{"level", "majority"}.add("afterClusterTime", bson::Timestamp{floor});
}

void await_majority(Client& client, const Scope& scope, ClusterTime time) {
  constexpr int timeout_ms = 20'000;
  try {
    client.run(scope.command_database(),
               bson::Builder{"find", scope.collection.empty() ? "logwake.none" : scope.collection}
                   .add("batchSize", 0)
                   .add("singleBatch", true)
                   .add("maxTimeMS", timeout_ms)
                   .add("readConcern", majority_after(time)));
  } catch (const CommandError& error) {
    if (error.code() != code::max_time_expired) throw;
    throw Error{Remedy::retry, "MongoDB's latest writes have not reached a majority of its replica set",
                "bring its secondaries back"};
  }
}

// A change stream is the one command that reaches every shard with the privileges that Logwake has.
void advance_idle_shards(Client& client, const Scope& scope) {
  const ClusterTime time = latest_write(client);
  const Cursor opened{client, ReadFrom::primary, scope.command_database(),
                      watch_command(time, {.scope = scope}).add("readConcern", majority_after(time))};
}

std::optional<ClusterTime> first_event(Client& client, const Scope& scope, Cursor& stream,
                                       ClusterTime until) {
  // The stream shows only what a majority has, which lags for a while after a restart.
  if (!client.is_router()) await_majority(client, scope, until);
  stream.set_batch_size(1);
  while (true) {
    stream.advance(client.is_router() ? 20ms : 1ms);
    if (!stream.batch().empty()) {
      const ClusterTime time = time_of(stream.batch().first().document().child("_id"));
      return time <= until ? std::optional{time} : std::nullopt;
    }
    if (!client.is_router() || time_of(stream.resume_token()) > until) return std::nullopt;
    advance_idle_shards(client, scope);
  }
}

}  // namespace logwake::mongodb
