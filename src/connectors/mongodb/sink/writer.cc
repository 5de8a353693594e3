#include "connectors/mongodb/sink/writer.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/random_id.h"
#include "connectors/mongodb/sink/collection.h"
#include "connectors/mongodb/sink/indexes.h"
#include "formats/bson/json.h"
#include "model/tuple.h"

namespace logwake::mongodb {
namespace {

// A document of 16 MB does not fit into another.
constexpr std::size_t fragment_bytes = 8 << 20;
constexpr int removals_at_once = 5000;
constexpr std::size_t fewest_operations_together = 8;
constexpr int bulk_write_wire_version = 25;

// The `_id` of a document in the spool. The decision has the part -1.
bson::Builder spool_id(std::string_view commit, std::int64_t part, std::int64_t fragment) {
  return bson::Builder{"commit", commit}.add("part", part).add("fragment", fragment);
}

bson::Builder fragments_of(std::string_view commit, std::int64_t part) {
  return {"_id", bson::Builder{"$gte", spool_id(commit, part, 0)}.add("$lt", spool_id(commit, part + 1, 0))};
}

void unspool(const Store& store, Connection& connection, std::string_view commit, std::int64_t part) {
  connection.run(store.database(), delete_command(stored::spool, fragments_of(commit, part)));
}

// Whether the server has aborted the transaction for its size or its age.
bool was_too_large(const CommandError& error) {
  return std::ranges::contains(
      std::array{code::too_large_for_cache, code::transaction_too_large, code::no_such_transaction,
                 code::write_conflict, code::transaction_too_old},
      error.code());
}

// Whether a geospatial, text, hashed or compound index has refused a document.
bool is_unindexable(const CommandError& error) {
  return std::ranges::contains(
      std::array{171, 13026, 13027, 13067, 13068, 16675, 16755, 16766, 16804, 17261, 17262}, error.code());
}

// Names the document by its `_id`, unless that is the whole row of a table with no key.
Error refused(const CommandError& refusal, const Operation& operation, const std::string& fix) {
  const auto index = refusal.reply().find("index");
  const bool has_documents =
      operation.kind == Operation::Kind::insert || operation.kind == Operation::Kind::replace;
  const auto document = index && has_documents
                            ? bson::Document{operation.payload}.child(std::to_string(index->integer()))
                            : bson::Document{};
  RowAtFault row;
  if (const auto id = document.find("_id"); id && !document.reach("_id.row")) {
    row.key = "the document with _id = ";
    append_json(row.key, *id, bson::JsonStyle::exact);
    tuple::append(row.sink_row, bson::Builder{"_id", *id}.view().bytes());
    tuple::append(row.sink_row, document.bytes());
  }
  const auto cause = fmt::format("{} refuses {}: {}", operation.table.text(),
                                 row.key.empty() ? "a write" : row.key, refusal.what());
  return Error{Remedy::intervene, cause, fix}.about(operation.table).at(std::move(row));
}

Error collection_is_gone(const TableName& table) {
  return {Remedy::retry, table.text() + " has been dropped or replaced in the sink"};
}

Error collection_is_locked(const TableName& table) {
  return Error{Remedy::postpone, table.text() + " is locked in the sink by another session's transaction",
               "wait for that to end; db.currentOp({transaction: {$exists: true}}) shows it"}
      .about(table);
}

// Calls `has_more_after` until it returns false, and halves the size whenever the server refuses a slice.
void in_slices(int size, const std::function<bool(int)>& has_more_after) {
  for (bool more = true; more;) {
    try {
      more = has_more_after(size);
    } catch (const CommandError& error) {
      if (!was_too_large(error) || size == 1) throw;
      size /= 2;
    }
  }
}

}  // namespace

void Writer::spool(PendingWrites& pending) {
  if (pending.id.empty()) pending.id = random_id();
  bson::Builder fragments;
  const auto insert = [&] {
    if (!fragments.view().empty())
      store_->write(bson::Builder{"insert", stored::spool}.add("documents", fragments.array()));
    fragments.clear();
  };
  for (const auto& operation : std::exchange(pending.held, {})) {
    const auto bytes = operation.encode();
    for (std::size_t offset = 0; offset < bytes.size(); offset += fragment_bytes) {
      const auto fragment =
          bson::Builder{"_id", spool_id(pending.id, pending.spooled, static_cast<std::int64_t>(offset))}
              .add("pipeline", store_->pipeline())
              .add("epoch", store_->epoch())
              .add("bytes", bson::Binary{.bytes = std::string_view{bytes}.substr(offset, fragment_bytes)});
      fragments.push(fragment);
      if (fragments.view().bytes().size() > fragment_bytes / 2) insert();
    }
    ++pending.spooled;
  }
  insert();
}

void Writer::commit(PendingWrites& pending, const EntryChanges& progress) {
  std::unique_lock lock{mutex_};
  const auto discarded = std::exchange(discarded_, {});
  lock.unlock();
  const auto take_tables = [&](Connection& connection) {
    for (const auto& table : discarded)
      connection.run(store_->database(),
                     delete_command(stored::spool, held_for(table).add("held.prepares", false)));
    store_->own(connection, pending.taken);
  };
  if (pending.id.empty() && !pending.is_large) {
    try {
      apply(pending.held, [&](Connection& connection) {
        take_tables(connection);
        store_->put(connection, progress);
      });
      return;
    } catch (const CommandError& error) {
      if (error.code() == code::uuid_mismatch)
        throw collection_is_gone({.space = std::string{error.reply().string("db")},
                                  .name = std::string{error.reply().string("expectedCollection")}});
      if ((!was_too_large(error) && error.code() != code::lock_timeout) || pending.held.empty()) throw;
    }
  }
  const auto prepares = [](const Operation& operation) { return operation.kind == Operation::Kind::prepare; };
  const bool only_prepares = pending.spooled == 0 && std::ranges::all_of(pending.held, prepares);
  const auto together = only_prepares ? pending.held : std::vector<Operation>{};
  spool(pending);
  bson::Builder entries;
  for (const auto& [key, value] : progress) value ? entries.add(key, *value) : entries.add(key, bson::Null{});
  const auto decision = bson::Builder{"_id", spool_id(pending.id, -1, 0)}
                            .add("pipeline", store_->pipeline())
                            .add("parts", pending.spooled)
                            .add("progress", entries);
  store_->fenced([&](Connection& connection) {
    take_tables(connection);
    connection.run(store_->database(), insert_command(stored::spool, decision));
  });
  finish(decision.view(), prepare_together(pending.id, together));
}

std::set<std::int64_t> Writer::prepare_together(const std::string& commit,
                                                std::span<const Operation> prepares) {
  if (prepares.size() < 2) return {};
  const auto records = create_absent_collections(*store_, prepares);
  if (records.empty()) return {};
  std::set<std::int64_t> applied;
  bson::Builder deletes;
  for (const auto& [number, operation] : std::views::enumerate(prepares)) {
    if (!records.contains(operation.table)) continue;
    applied.insert(number);
    deletes.push(delete_statement(fragments_of(commit, number)));
  }
  store_->fenced([&](Connection& connection) {
    store_->save_records(connection, records);
    connection.run(store_->database(),
                   bson::Builder{"delete", stored::spool}.add("deletes", deletes.array()));
  });
  const std::scoped_lock lock{mutex_};
  for (const auto& [table, record] : records) uuids_[table] = record.uuid;
  return applied;
}

void Writer::recover() {
  const bson::Builder own{"pipeline", store_->pipeline()};
  for (const auto& decision : store_->find(stored::spool, bson::Builder{own.view()}.add("_id.part", -1))) {
    try {
      finish(decision.view());
    } catch (const Error& error) {
      if (!error.table()) throw;  // Otherwise its parts are held, and `apply_held` meets that error again.
    }
  }
  store_->write(delete_command(
      stored::spool, bson::Builder{own.view()}.add("epoch", bson::Builder{"$lt", store_->epoch()})));
  for (const auto& part : store_->find(stored::spool, own, {"projection", bson::Builder{"held", 1}})) {
    const auto table = part.view().child("held");
    if (!table.empty())
      held_.emplace(std::string{table.string("database")}, std::string{table.string("collection")});
  }
}

void Writer::finish(bson::Document decision, const std::set<std::int64_t>& applied) {
  const std::string id{decision.child("_id").string("commit")};
  std::set<TableName> refusing;
  std::optional<Error> failure;
  for (std::int64_t number = 0; number < decision.at("parts").integer(); ++number) {
    const auto part = applied.contains(number) ? std::nullopt : read_part(id, number);
    if (!part) continue;
    const TableName& table = part->operation.table;
    try {
      if (part->is_held) refusing.insert(table);
      // The next attempt copies a lost collection afresh, or refuses it.
      if (!refusing.contains(table) && !apply_part(*part)) failure = collection_is_gone(table);
    } catch (const Error& error) {
      if (!error.table()) throw;
      refusing.insert(table);
      failure = failure.value_or(error);
    }
    if (refusing.contains(table)) hold(*part);
  }
  EntryChanges progress;
  for (const auto& entry : decision.child("progress"))
    progress.emplace(entry.name(),
                     entry.is_null() ? std::nullopt : std::optional<std::string>{entry.string()});
  store_->fenced([&](Connection& connection) {
    store_->put(connection, progress);
    unspool(*store_, connection, id, -1);
  });
  if (failure) throw Error{*failure};
}

bson::Builder Writer::held_for(const TableName& table) const {
  return bson::Builder{"pipeline", store_->pipeline()}
      .add("held.database", table.space)
      .add("held.collection", table.name);
}

// With no epoch, the part outlasts a recovery.
void Writer::hold(const Part& part) {
  const TableName& table = part.operation.table;
  const auto change =
      bson::Builder{"$set", bson::Builder{"held", bson::Builder{"database", table.space}
                                                      .add("collection", table.name)
                                                      .add("prepares",
                                                           part.operation.kind == Operation::Kind::prepare)}}
          .add("$unset", bson::Builder{"epoch", true});
  const auto updates =
      bson::list(update_statement(fragments_of(part.commit, part.number), change, false).add("multi", true));
  store_->fenced([&](Connection& connection) {
    connection.run(store_->database(),
                   bson::Builder{"update", stored::spool}.add("updates", updates.array()));
  });
  const std::scoped_lock lock{mutex_};
  held_.insert(table);
}

// Parts of several commits are those of a copy's chunks, whose order does not matter.
void Writer::apply_held(const TableName& table) {
  if (!holds_parts_of(table)) return;
  const auto in_order =
      bson::Builder{"projection", bson::Builder{"_id", 1}}.add("sort", bson::Builder{"_id", 1});
  for (const auto& fragment : store_->find(stored::spool, held_for(table), in_order)) {
    const auto id = fragment.view().child("_id");
    if (const auto part = read_part(std::string{id.string("commit")}, id.at("part").integer()))
      apply_part(*part);
  }
  const std::scoped_lock lock{mutex_};
  held_.erase(table);
}

// A resync would not prepare the collection again, so such a part stays.
bool Writer::discard_held(const TableName& table) {
  const std::scoped_lock lock{mutex_};
  if (held_.contains(table)) discarded_.insert(table);
  return held_.contains(table);
}

bool Writer::holds_parts_of(const TableName& table) {
  const std::scoped_lock lock{mutex_};
  return held_.contains(table);
}

std::optional<Writer::Part> Writer::read_part(const std::string& commit, std::int64_t number) const {
  Part part{.commit = commit, .number = number};
  std::string bytes;
  for (const auto& fragment :
       store_->find(stored::spool, fragments_of(commit, number), {"sort", bson::Builder{"_id", 1}})) {
    bytes += fragment.view().at("bytes").binary().bytes;
    if (const auto count = fragment.view().find("done")) part.done = count->integer();
    part.is_held = fragment.view().find("held").has_value();
  }
  if (bytes.empty()) return std::nullopt;
  part.operation = Operation::decode(bytes);
  return part;
}

bool Writer::apply_part(const Part& part) {
  const TableName& table = part.operation.table;
  try {
    perform_part(part);
    return true;
  } catch (const CommandError& error) {
    if (error.code() == code::write_conflict || error.code() == code::lock_timeout)
      throw collection_is_locked(table);
    if (error.is_transient()) throw;
    if (error.code() != code::uuid_mismatch) throw refused(error, part.operation, error.fix());
  } catch (const Error& error) {
    if (error.remedy() != Remedy::intervene) throw;
    throw error.about(table);
  }
  store_->fenced([&](Connection& connection) { unspool(*store_, connection, part.commit, part.number); });
  return false;
}

void Writer::perform_part(const Part& part) {
  const Operation& operation = part.operation;
  if (operation.kind == Operation::Kind::prepare) {
    prepare_collection(*store_, operation.table, bson::Document{operation.payload});
    const std::scoped_lock lock{mutex_};
    uuids_.erase(operation.table);
  } else if (operation.kind == Operation::Kind::empty) {
    empty_in_slices(operation);
  } else {
    apply_in_slices(operation, part.commit, part.number, part.done);
    return;
  }
  store_->fenced([&](Connection& connection) { unspool(*store_, connection, part.commit, part.number); });
}

void Writer::empty_in_slices(const Operation& operation) {
  const TableName& table = operation.table;
  const auto uuid = uuids_of({&operation, 1}).at(table);
  in_slices(removals_at_once, [&](int size) {
    bool more = false;
    store_->fenced([&](Connection& connection) { more = remove_some(connection, table, uuid, size); });
    return more;
  });
}

// One slice nearly always does. Otherwise each slice commits with a count of the documents that are done.
void Writer::apply_in_slices(const Operation& operation, const std::string& commit, std::int64_t part,
                             std::int64_t done) {
  std::vector<bson::Document> documents;
  for (const auto& element : bson::Document{operation.payload}) documents.push_back(element.document());
  in_slices(static_cast<int>(documents.size()), [&](int size) {
    const auto end = std::min(done + size, std::ssize(documents));
    const auto slice = bson::list_from(documents | std::views::take(end) | std::views::drop(done));
    const std::array sliced{Operation{
        .kind = operation.kind, .table = operation.table, .payload = std::string{slice.view().bytes()}}};
    apply(sliced, [&](Connection& connection) {
      if (end == std::ssize(documents)) {
        unspool(*store_, connection, commit, part);
      } else {
        connection.run(store_->database(), update_command(stored::spool, {"_id", spool_id(commit, part, 0)},
                                                          {"$set", bson::Builder{"done", end}}));
      }
    });
    done = end;
    return done < std::ssize(documents);
  });
}

void Writer::apply(std::span<const Operation> operations, const std::function<void(Connection&)>& with) {
  const auto uuids = uuids_of(operations);
  if (operations.size() >= fewest_operations_together && has_bulk_write()) {
    try {
      store_->fenced([&](Connection& connection) {
        perform_together(connection, operations, uuids, {.bypasses_validation = bypasses_validation_});
        with(connection);
      });
      return;
    } catch (const CommandError& refusal) {
      if (refusal.is_transient()) throw;  // Otherwise one by one shows which of them is refused.
    }
  }
  for (WriteOptions options{.bypasses_validation = bypasses_validation_};;) {
    const Operation* current = nullptr;
    try {
      store_->fenced([&](Connection& connection) {
        for (const auto& operation : operations) {
          current = &operation;
          perform(connection, operation, uuids.at(operation.table), options);
        }
        current = nullptr;
        with(connection);
      });
      return;
    } catch (const CommandError& refusal) {
      if (current == nullptr || !adapt_to(refusal, *current, options)) throw;
    }
  }
}

bool Writer::adapt_to(const CommandError& refusal, const Operation& operation, WriteOptions& options) {
  const TableName& table = operation.table;
  const auto stop = [&](const std::string& fix) { return refused(refusal, operation, fix); };
  const bool is_duplicate = refusal.code() == code::duplicate_key;
  if (is_duplicate && !std::exchange(options.expects_duplicates, true)) return true;
  if (is_duplicate || is_unindexable(refusal)) {
    if (!options.unindexed.insert(table).second)
      throw stop(
          fmt::format("drop the index in the sink that Logwake did not make; "
                      "db.getSiblingDB({}).getCollection({}).getIndexes() lists it",
                      nlohmann::json(table.space).dump(), nlohmann::json(table.name).dump()));
    const std::scoped_lock lock{mutex_};
    drop_own_indexes(*store_, table, is_duplicate);
    return true;
  }
  if (refusal.code() == code::validation_failed) {
    bypasses_validation_ = true;
    if (!std::exchange(options.bypasses_validation, true)) return true;
  }
  if (refusal.code() == code::unauthorized && options.bypasses_validation)
    throw stop("its validator rejects one that the source has: give the account the role 'dbAdmin' there");
  if (refusal.code() == code::unknown_field)
    throw stop("this server would replace an empty Timestamp with the present time: upgrade it to 8.0");
  if (refusal.is_transient() || was_too_large(refusal) || refusal.code() == code::uuid_mismatch) return false;
  throw stop(refusal.fix());
}

std::map<TableName, std::string> Writer::uuids_of(std::span<const Operation> operations) {
  const std::scoped_lock lock{mutex_};
  std::vector<TableName> unknown;
  for (const auto& operation : operations) {
    if (!uuids_.contains(operation.table)) unknown.push_back(operation.table);
  }
  for (const auto& [table, record] : store_->records_of(unknown)) uuids_[table] = record.uuid;
  std::map<TableName, std::string> uuids;
  for (const auto& operation : operations) uuids[operation.table] = uuids_.at(operation.table);
  return uuids;
}

// Through a router, each collection keeps its own commands.
bool Writer::has_bulk_write() {
  const std::scoped_lock lock{mutex_};
  if (!has_bulk_write_) {
    Client& client = store_->client();
    has_bulk_write_ = !client.is_router() &&
                      client.hello().view().at("maxWireVersion").integer() >= bulk_write_wire_version;
  }
  return *has_bulk_write_;
}

}  // namespace logwake::mongodb
