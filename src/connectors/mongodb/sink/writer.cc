#include "connectors/mongodb/sink/writer.h"

#include <algorithm>

#include <fmt/format.h>

#include "connectors/mongodb/sink/furnish.h"
#include "core/random_id.h"

namespace logwake::mongodb {
namespace {

// A document of 16 MB does not fit into another.
constexpr std::size_t fragment_bytes = 8 << 20;

// The `_id` of a document in the spool. The decision has the part -1.
bson::Builder place(std::string_view commit, std::int64_t part, std::int64_t fragment) {
  return bson::Builder{"commit", commit}.add("part", part).add("fragment", fragment);
}

bson::Builder fragments_of(std::string_view commit, std::int64_t part) {
  return {"_id", bson::Builder{"$gte", place(commit, part, 0)}.add("$lt", place(commit, part + 1, 0))};
}

bson::Builder spool_command(const bson::Builder& document) {
  return bson::Builder{"insert", stored::spool}.add("documents", bson::Builder{}.push(document).array());
}

bson::Builder unspool_command(std::string_view commit, std::int64_t part) {
  return bson::Builder{"delete", stored::spool}.add(
      "deletes", bson::Builder{}.push(deletion(fragments_of(commit, part))).array());
}

// The server has given up on the transaction, for its size or its age.
bool was_too_large(const CommandError& error) {
  return std::ranges::contains(
      std::array{code::too_large_for_cache, code::transaction_too_large, code::no_such_transaction,
                 code::write_conflict, code::transaction_too_old},
      error.code());
}

}  // namespace

void Writer::spool(Commit& commit) {
  if (commit.id.empty()) commit.id = random_id();
  for (const auto& operation : std::exchange(commit.held, {})) {
    const auto bytes = operation.encode();
    for (std::size_t offset = 0; offset < bytes.size(); offset += fragment_bytes) {
      const auto fragment =
          bson::Builder{"_id", place(commit.id, commit.spooled, static_cast<std::int64_t>(offset))}
              .add("pipeline", store_->pipeline())
              .add("epoch", store_->epoch())
              .add("bytes", bson::Binary{.bytes = std::string_view{bytes}.substr(offset, fragment_bytes)});
      store_->write(spool_command(fragment));
    }
    ++commit.spooled;
  }
}

void Writer::commit(Commit& commit, const Progress& progress) {
  const auto take_tables = [&](Connection& connection) {
    for (const auto& table : commit.taken) store_->own(connection, table);
  };
  if (commit.id.empty() && std::ranges::none_of(commit.held, &Operation::stands_alone)) {
    try {
      apply(commit.held, [&](Connection& connection) {
        take_tables(connection);
        store_->put(connection, progress);
      });
      return;
    } catch (const CommandError& error) {
      if (!was_too_large(error) || commit.held.empty()) throw;
    }
  }
  spool(commit);
  bson::Builder entries;
  for (const auto& [key, value] : progress) value ? entries.add(key, *value) : entries.add(key, bson::Null{});
  const auto decision = bson::Builder{"_id", place(commit.id, -1, 0)}
                            .add("pipeline", store_->pipeline())
                            .add("parts", commit.spooled)
                            .add("progress", entries);
  store_->fenced([&](Connection& connection) {
    take_tables(connection);
    connection.run(store_->database(), spool_command(decision));
  });
  finish(decision.view());
}

void Writer::recover() {
  std::vector<bson::Builder> decisions;
  store_->find(stored::spool, {"filter", bson::Builder{"pipeline", store_->pipeline()}.add("_id.part", -1)},
               [&](bson::Document decision) { decisions.emplace_back(decision); });
  for (const auto& decision : decisions) finish(decision.view());
  store_->remove(stored::spool, bson::Builder{"pipeline", store_->pipeline()}.add(
                                    "epoch", bson::Builder{"$lt", store_->epoch()}));
}

void Writer::finish(bson::Document decision) {
  const std::string id{decision.child("_id").string("commit")};
  for (std::int64_t part = 0; part < decision.at("parts").integer(); ++part) apply_part(id, part);
  Progress progress;
  for (const auto& entry : decision.child("progress"))
    progress.emplace(entry.name(),
                     entry.is_null() ? std::nullopt : std::optional<std::string>{entry.string()});
  store_->fenced([&](Connection& connection) {
    store_->put(connection, progress);
    connection.run(store_->database(), unspool_command(id, -1));
  });
}

void Writer::apply_part(const std::string& commit, std::int64_t part) {
  std::string bytes;
  store_->find(stored::spool,
               bson::Builder{"filter", fragments_of(commit, part)}.add("sort", bson::Builder{"_id", 1}),
               [&](bson::Document fragment) { bytes += fragment.at("bytes").binary().bytes; });
  if (bytes.empty()) return;  // It has been applied.
  const std::array operations{Operation::decode(std::exchange(bytes, {}))};
  const Operation& operation = operations.front();
  if (operation.kind == Operation::Kind::prepare)
    prepare_collection(*store_, operation.table, bson::Document{operation.payload});
  for (bool more = operation.kind == Operation::Kind::empty; more;)
    store_->fenced([&](Connection& connection) { more = remove_some(connection, operation.table); });
  apply(operations,
        [&](Connection& connection) { connection.run(store_->database(), unspool_command(commit, part)); });
}

void Writer::apply(std::span<const Operation> operations, const std::function<void(Connection&)>& with) {
  for (Manner manner{.bypasses_validation = bypasses_validation_};;) {
    const Operation* current = nullptr;
    try {
      store_->fenced([&](Connection& connection) {
        for (const auto& operation : operations) perform(connection, *(current = &operation), manner);
        current = nullptr;
        with(connection);
      });
      return;
    } catch (const CommandError& refusal) {
      if (current == nullptr || !learn(refusal, current->table, manner)) throw;
    }
  }
}

bool Writer::learn(const CommandError& refusal, const TableName& table, Manner& manner) {
  const auto stop = [&](std::string_view fix) {
    return Error{Remedy::intervene, fmt::format("{} refuses a document: {}", table.text(), refusal.what()),
                 std::string{fix}};
  };
  switch (refusal.code()) {
    case code::duplicate_key:
      if (!std::exchange(manner.expects_twins, true) || drop_unique_indexes(*store_, table)) return true;
      throw stop("drop that index in the sink, which Logwake did not make");
    case code::validation_failed:
      bypasses_validation_ = true;
      return !std::exchange(manner.bypasses_validation, true);
    case code::unauthorized:
      if (!manner.bypasses_validation) return false;
      throw stop(
          "its validator rejects one that the source has: give the account the action "
          "bypassDocumentValidation");
    case code::unknown_field:
      throw stop(
          "this server would replace an empty Timestamp with the present time: upgrade it, or exclude that "
          "field");
    default: return false;
  }
}

}  // namespace logwake::mongodb
