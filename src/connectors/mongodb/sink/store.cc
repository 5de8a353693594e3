#include "connectors/mongodb/sink/store.h"

#include <limits>

#include <fmt/format.h>

#include "base/random_id.h"
#include "connectors/kit/ownership_errors.h"
#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/errors.h"
#include "model/fixes.h"
#include "model/heartbeat.h"
#include "model/sink.h"

namespace logwake::mongodb {
namespace {

bson::Builder table_entry(const TableName& table) {
  return {"_id", bson::Builder{"database", table.space}.add("collection", table.name)};
}

TableName table_in(bson::Document entry) {
  const auto id = entry.child("_id");
  return {.space = std::string{id.string("database")}, .name = std::string{id.string("collection")}};
}

bson::Builder table_entries(std::span<const TableName> tables) {
  bson::Builder ids;
  for (const auto& table : tables) ids.push(table_entry(table).view().first());
  return {"_id", bson::Builder{"$in", ids.array()}};
}

}  // namespace

Store::Store(Client& client, std::string pipeline)
    : client_{&client},
      pipeline_{std::move(pipeline)},
      database_{client.database().empty() ? "_logwake" : client.database()} {}

std::vector<bson::Builder> Store::find(std::string_view collection, const bson::Builder& filter,
                                       const bson::Builder& options) const {
  return read_all(*client_, database_,
                  bson::Builder{"find", collection}.add("filter", filter).add_all(options.view()));
}

Reply Store::write(bson::Builder command) const {
  return client_->run(database_, with_majority(std::move(command)));
}

bson::Builder Store::entry(std::string_view key) const {
  return {"_id", bson::Builder{"pipeline", pipeline_}.add("key", key)};
}

bson::Builder Store::ownership_filter() const {
  return bson::Builder{"_id", pipeline_}.add("writer", writer_);
}

StoredProgress Store::read() const {
  StoredProgress result;
  const bson::Builder age{"$subtract", bson::list("$$NOW", "$seen").array()};
  const auto fields =
      bson::Builder{"owner", 1}.add("age", age).add("seen", bson::Builder{"$toString", "$seen"});
  for (const auto& found : find(stored::pipelines, {"_id", pipeline_}, {"projection", fields})) {
    result.owner = found.view().string("owner");
    if (!found.view().at("age").is_number()) continue;
    result.running = std::chrono::milliseconds{found.view().at("age").integer()} < 2 * heartbeat_interval;
    result.heartbeat = found.view().string("seen");
  }
  if (result.owner.empty()) return result;
  // Tables are read before the entries, since the first commit writes both.
  const bson::Builder snapshot{"readConcern", bson::Builder{"level", "snapshot"}};
  const auto tables =
      find(stored::tables, {"pipeline", pipeline_}, bson::Builder{"limit", 1}.add_all(snapshot.view()));
  for (const auto& found : find(stored::progress, {"_id.pipeline", pipeline_}, snapshot)) {
    const auto key = found.view().child("_id").string("key");
    if (!key.starts_with(request_prefix)) result.entries.emplace(key, found.view().string("value"));
  }
  if (!tables.empty() && result.entries.empty()) {
    throw Error{
        Remedy::intervene,
        fmt::format("the stored progress of '{}' is gone from {}.{}", pipeline_, database_, stored::progress),
        restore_or_start_over("drop its collections")};
  }
  return result;
}

// A transaction on a sharded cluster cannot create collections.
void Store::create_collections() const {
  for (const auto name : {stored::sessions, stored::progress, stored::tables, stored::spool}) {
    try {
      write({"create", name});
    } catch (const CommandError& error) {
      if (error.code() != code::namespace_exists) throw;
    }
  }
}

void Store::take_over(const PipelineClaim& claim) {
  if (claim.predecessor.empty()) {
    create_collections();
    write(update_command(stored::pipelines, {"_id", pipeline_},
                         {"$setOnInsert", bson::Builder{"owner", claim.process}}, true));
  }
  writer_ = random_id();
  const auto owners = bson::list(claim.process, claim.predecessor);
  const auto change = bson::Builder{"$set", bson::Builder{"owner", claim.process}.add("writer", writer_)}
                          .add("$inc", bson::Builder{"epoch", std::int64_t{1}})
                          .add("$currentDate", bson::Builder{"seen", true});
  const auto reply = write(
      bson::Builder{"findAndModify", stored::pipelines}
          .add("query", bson::Builder{"_id", pipeline_}.add("owner", bson::Builder{"$in", owners.array()}))
          .add("update", change)
          .add("new", true));
  if (reply.view().child("value").empty()) throw taken_over(pipeline_);
  epoch_ = reply.view().child("value").at("epoch").integer();
  end_sessions(epoch_);
  heartbeat_ = start_heartbeat(std::bind_front(&Store::write_heartbeat, this));
}

void Store::write_heartbeat(bool present) const {
  const bson::Builder change{present ? "$currentDate" : "$unset", bson::Builder{"seen", true}};
  client_->run(database_, update_command(stored::pipelines, ownership_filter(), change)
                              .add("writeConcern", bson::Builder{"w", 1}));
}

void Store::end_sessions(std::int64_t before_epoch) const {
  const auto earlier = bson::Builder{"pipeline", pipeline_}.add("epoch", bson::Builder{"$lt", before_epoch});
  bson::Builder sessions;
  for (const auto& found : find(stored::sessions, earlier))
    sessions.push(found.view().child("_id").at("session"));
  if (sessions.view().empty()) return;
  // Fencing does not need the kill, which only frees the locks of a process that is frozen or cut off.
  client_->run("admin", {"killSessions", sessions.array()});
  write(delete_command(stored::sessions, earlier));
}

bool Store::forget() {
  const auto reply = write(bson::Builder{"findAndModify", stored::pipelines}
                               .add("query", bson::Builder{"_id", pipeline_})
                               .add("remove", true));
  end_sessions(std::numeric_limits<std::int64_t>::max());
  write(delete_command(stored::spool, {"pipeline", pipeline_}));
  write(delete_command(stored::tables, {"pipeline", pipeline_}));
  write(delete_command(stored::progress, {"_id.pipeline", pipeline_}));
  return !reply.view().child("value").empty();
}

void Store::register_session(Connection& connection) {
  const std::string session{connection.session_id().bytes()};
  const std::scoped_lock lock{mutex_};
  if (registered_sessions_.contains(session)) return;
  const auto id = bson::Builder{"writer", writer_}.add("session", connection.session_id());
  const auto own = bson::Builder{"_id", id}.add("pipeline", pipeline_).add("epoch", epoch_);
  write(insert_command(stored::sessions, own));
  const bson::Builder majority{"readConcern", bson::Builder{"level", "majority"}};
  if (find(stored::pipelines, ownership_filter(), majority).empty()) throw progress_conflict();
  registered_sessions_.insert(session);
}

void Store::fenced(const std::function<void(Connection&)>& work) {
  const auto connection = client_->connection();
  register_session(*connection);
  connection->transact([&] {
    // The session's document is changed first, so that recovery has to wait for this transaction or end it.
    const bson::Builder id{"_id", bson::Builder{"writer", writer_}.add("session", connection->session_id())};
    const auto reply = connection->run(
        database_, update_command(stored::sessions, id, {"$inc", bson::Builder{"commits", std::int64_t{1}}}));
    if (reply.view().at("n").integer() != 1) throw progress_conflict();
    work(*connection);
  });
}

void Store::put(Connection& connection, const EntryChanges& progress) const {
  bson::Builder updates;
  bson::Builder deletes;
  for (const auto& [key, value] : progress)
    value ? updates.push(update_statement(entry(key), {"value", *value}, true))
          : deletes.push(delete_statement(entry(key), 1));
  if (!updates.view().empty())
    connection.run(database_, bson::Builder{"update", stored::progress}.add("updates", updates.array()));
  if (!deletes.view().empty())
    connection.run(database_, bson::Builder{"delete", stored::progress}.add("deletes", deletes.array()));
}

void Store::own(Connection& connection, std::span<const TableName> tables) const {
  if (tables.empty()) return;
  const auto change = bson::Builder{"$setOnInsert", bson::Builder{"pipeline", pipeline_}}.add(
      "$unset", bson::Builder{"uuid", true}.add("made_here", true));
  bson::Builder updates;
  for (const auto& table : tables) updates.push(update_statement(table_entry(table), change, true));
  connection.run(database_, bson::Builder{"update", stored::tables}.add("updates", updates.array()));
  const auto of_others = table_entries(tables).add("pipeline", bson::Builder{"$ne", pipeline_});
  const auto reply = connection.run(
      database_, in_one_batch(bson::Builder{"find", stored::tables}.add("filter", of_others), 1));
  if (first_batch(reply).empty()) return;
  const TableName taken = table_in(first_batch(reply).first().document());
  throw just_taken(taken.text()).about(taken);
}

CollectionRecords Store::records_of(std::span<const TableName> tables) const {
  CollectionRecords records;
  if (tables.empty()) return records;
  for (const auto& table : tables) records[table] = {};
  const bson::Builder at_once{"batchSize", static_cast<std::int64_t>(tables.size() + 1)};
  for (const auto& match : find(stored::tables, table_entries(tables), at_once)) {
    const auto found = match.view();
    CollectionRecord& record = records[table_in(found)];
    record.pipeline = found.string("pipeline");
    record.is_made_here = found.flag("made_here");
    if (const auto uuid = found.find("uuid")) record.uuid = uuid->binary().bytes;
    for (const auto& name : found.child("indexes")) record.indexes.emplace(name.string());
    for (const auto& name : found.child("options")) record.options.emplace(name.string());
  }
  return records;
}

void Store::save_records(Connection& connection, const CollectionRecords& records) const {
  bson::Builder updates;
  for (const auto& [table, record] : records) {
    const auto fields = bson::Builder{"uuid", bson::Binary{.bytes = record.uuid}}
                            .add("made_here", record.is_made_here)
                            .add("indexes", bson::list_from(record.indexes).array())
                            .add("options", bson::list_from(record.options).array());
    updates.push(update_statement(table_entry(table), {"$set", fields}, false));
  }
  connection.run(database_, bson::Builder{"update", stored::tables}.add("updates", updates.array()));
}

void Store::save_record(const TableName& table, const CollectionRecord& record) {
  fenced([&](Connection& connection) { save_records(connection, {{table, record}}); });
}

void Store::request(const std::string& key, const std::string& value) const {
  write(update_command(stored::progress, entry(key), {"value", value}, true));
}

Entries Store::next_request() const {
  const auto from = entry(request_prefix);
  const auto below = entry(fmt::format("{}~", request_prefix));
  const auto range = bson::Builder{"$gte", from.view().first()}.add("$lt", below.view().first());
  const auto first = bson::Builder{"sort", bson::Builder{"_id", 1}}.add("limit", 1);
  Entries next;
  for (const auto& found : find(stored::progress, {"_id", range}, first))
    next.emplace(found.view().child("_id").string("key"), found.view().string("value"));
  return next;
}

}  // namespace logwake::mongodb
