#include "connectors/mongodb/source/read.h"

#include <algorithm>

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/names.h"
#include "formats/bson/key.h"

namespace logwake::mongodb {
namespace {

constexpr std::size_t max_lookup_bytes = 1 << 20;
constexpr int first_lookup_batch = 64;

// Includes `floor`, and nothing that a failover could take back. With no floor, it is simply the present.
bson::Builder majority_after(ClusterTime floor) {
  if (floor == 0) return {"level", "local"};
  return bson::Builder{"level", "majority"}.add("afterClusterTime", bson::Timestamp{floor});
}

std::unique_ptr<Cursor> open(Client& client, const SourceTable& table, std::string_view verb,
                             const bson::Builder& arguments, const bson::Builder& read_concern) {
  auto command = bson::Builder{verb, table.name.name}.add("readConcern", read_concern);
  if (!table.keyless)
    command.add("collectionUUID", bson::Binary{.subtype = BSON_SUBTYPE_UUID, .bytes = uuid_bytes(table.id)});
  bson_concat(command.get(), arguments.get());
  return std::make_unique<Cursor>(client, Member::preferred, command);
}

void drain(Cursor& cursor, const SourceTable& table, const std::function<void(const Batch&)>& take) {
  while (true) {
    take(to_batch(table, cursor.batch()));
    if (cursor.exhausted()) return;
    cursor.advance();
  }
}

// Reading the present could show half of a later transaction, so it is only the fallback.
void look_up(Client& client, const SourceTable& table, const bson::Builder& ids, ClusterTime at,
             const std::function<void(const Batch&)>& take) {
  const auto arguments = bson::Builder{"filter", bson::Builder{"_id", bson::Builder{"$in", ids.array()}}}.add(
      "batchSize", first_lookup_batch);
  try {
    const auto snapshot = bson::Builder{"level", "snapshot"}.add("atClusterTime", bson::Timestamp{at});
    if (at != 0) {
      drain(*open(client, table, "find", arguments, snapshot), table, take);
      return;
    }
  } catch (const CommandError& error) {
    if (!std::ranges::contains(
            std::array{code::snapshot_too_old, code::snapshot_unavailable, code::uuid_mismatch},
            error.code())) {
      throw;
    }
  }
  if (const auto cursor = read_collection(client, table, "find", arguments, at)) drain(*cursor, table, take);
}

}  // namespace

ClusterTime latest_write(Client& client) {
  const auto hello = client.run("admin", {"hello", 1});
  if (!hello.view().find("lastWrite"))
    throw Error{Remedy::retry, "MongoDB is not serving as a replica set member"};
  return hello.view().child("lastWrite").child("opTime").at("ts").timestamp();
}

void await_majority(Client& client, ClusterTime time) {
  constexpr int patience_ms = 20'000;
  try {
    client.run(client.database(), bson::Builder{"find", "logwake.none"}
                                      .add("limit", 1)
                                      .add("singleBatch", true)
                                      .add("maxTimeMS", patience_ms)
                                      .add("readConcern", majority_after(time)));
  } catch (const CommandError& error) {
    if (error.code() != code::max_time_expired) throw;
    throw Error{Remedy::retry, "MongoDB's latest writes have not reached a majority of its replica set",
                "bring its secondaries back"};
  }
}

std::unique_ptr<Cursor> read_collection(Client& client, const SourceTable& table, std::string_view verb,
                                        const bson::Builder& arguments, ClusterTime floor) {
  constexpr int max_tries = 8;
  SourceTable current = table;
  bool seemed_gone = false;
  for (int tries = 0; tries < max_tries; ++tries) {
    try {
      return open(client, current, verb, arguments, majority_after(floor));
    } catch (const CommandError& error) {
      if (error.code() != code::uuid_mismatch) throw;
      const auto actual = error.reply().string("actualCollection");
      if (actual.empty() && seemed_gone) return nullptr;
      seemed_gone = actual.empty();
      if (!seemed_gone) current.name.name = actual;
      // A failover can undo a drop that no majority has yet, so ask again once the latest write is safe.
      if (floor != 0) floor = std::max(floor, latest_write(client));
    }
  }
  throw Error{Remedy::retry, table.name.text() + " keeps being renamed"};
}

Batch to_batch(const SourceTable& table, bson::Document documents, std::string_view skipped) {
  BatchBuilder batch{table, documents.bytes().size()};
  bson::KeyEncoder keys;
  for (const auto& element : documents) {
    const auto document = element.document();
    const auto key = table.keyless ? "" : keys.encode(document.at("_id"));
    if (table.keyless || key != skipped)
      batch.append({.op = Op::copy, .key = key, .document = document.bytes()});
  }
  return batch.finish();
}

void fetch_documents(Client& client, const SourceTable& table, std::span<const std::string_view> keys,
                     ClusterTime at, const std::function<void(const Batch&)>& take) {
  while (!keys.empty()) {
    bson::Builder ids;
    for (; !keys.empty() && ids.view().bytes().size() < max_lookup_bytes; keys = keys.subspan(1)) {
      ids.push(bson::Document{keys.front()}.first());
    }
    look_up(client, table, ids, at, take);
  }
}

}  // namespace logwake::mongodb
