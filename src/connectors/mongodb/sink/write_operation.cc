#include "connectors/mongodb/sink/write_operation.h"

#include "connectors/mongodb/sink/write_commands.h"
#include "model/tuple.h"

namespace logwake::mongodb {
namespace {

bson::Binary as_uuid(std::string_view bytes) { return {.subtype = BSON_SUBTYPE_UUID, .bytes = bytes}; }

// Runs commands on a collection by its UUID. Without that, a write would recreate a dropped collection.
struct CollectionHandle {
  Connection& connection;
  const TableName& table;
  std::string_view uuid;

  Reply run(std::string_view verb, const bson::Builder& arguments) const {
    auto command = bson::Builder{verb, table.name}.add("collectionUUID", as_uuid(uuid));
    return connection.run(table.space, command.add_all(arguments.view()));
  }
};

// This and the next two return a list of delete statements.
bson::Builder deletes_of_ids(bson::Document documents) {
  bson::Builder ids;
  for (const auto& document : documents) ids.push(document.document().at("_id"));
  return bson::list(delete_statement({"_id", bson::Builder{"$in", ids.array()}}));
}

bson::Builder deletes_of_equal_rows(bson::Document documents) {
  bson::Builder deletes;
  for (const auto& document : documents) {
    const auto row = document.document().child("_id").at("row");
    const auto range = bson::Builder{"$gte", bson::Builder{"row", row}}.add(
        "$lte", bson::Builder{"row", row}.add("copy", bson::MaxKey{}));
    deletes.push(delete_statement({"_id", range}, 1));
  }
  return deletes;
}

// To replace is to remove and insert. An update could not take every field name that an insert takes, nor
// keep an `_id` that is equal and of another type, nor let two documents swap their values in a unique index.
bson::Builder deletes_of(const Operation& operation, const WriteOptions& options) {
  using enum Operation::Kind;
  const auto kind = operation.kind;
  if (kind == empty) return bson::list(delete_statement({}));
  const bson::Document documents{operation.payload};
  if (kind == remove_equal) return deletes_of_equal_rows(documents);
  if (kind == remove || kind == replace || (kind == insert && options.expects_duplicates))
    return deletes_of_ids(documents);
  return {};
}

bson::Document inserts_of(const Operation& operation) {
  const bool inserts =
      operation.kind == Operation::Kind::insert || operation.kind == Operation::Kind::replace;
  return inserts ? bson::Document{operation.payload} : bson::Document{};
}

// The server would replace an empty Timestamp with the present time.
bool has_empty_timestamp(bson::Document documents) {
  for (const auto& document : documents) {
    for (const auto& field : document.document()) {
      if (field.type() == BSON_TYPE_TIMESTAMP && field.timestamp() == 0) return true;
    }
  }
  return false;
}

void insert_documents(const CollectionHandle& collection, bson::Document documents,
                      const WriteOptions& options) {
  bson::Builder arguments{"ordered", false};
  if (options.bypasses_validation) arguments.add("bypassDocumentValidation", true);
  if (has_empty_timestamp(documents)) arguments.add("bypassEmptyTsReplacement", true);
  collection.run("insert", arguments.add("documents", bson::Array{documents}));
}

// Gathers writes to any collections for one `bulkWrite` command.
class BulkWrite {
 public:
  BulkWrite(Connection& connection, const WriteOptions& options)
      : connection_{connection}, options_{options} {}

  // For a larger one, a round trip of its own costs little.
  static bool takes(const Operation& operation) {
    return operation.payload.size() < most_bytes / 16 && !has_empty_timestamp(inserts_of(operation));
  }

  void add(const Operation& operation, std::string_view uuid) {
    const auto [entry, is_new] =
        indexes_.try_emplace(operation.table, static_cast<std::int32_t>(indexes_.size()));
    if (is_new) {
      collections_.push(bson::Builder{"ns", operation.table.space + "." + operation.table.name}.add(
          "collectionUUID", as_uuid(uuid)));
    }
    for (const auto deletes = deletes_of(operation, options_); const auto& statement : deletes.view()) {
      writes_.push(bson::Builder{"delete", entry->second}
                       .add("filter", statement.document().at("q"))
                       .add("multi", statement.document().at("limit").integer() == 0));
    }
    for (const auto& document : inserts_of(operation))
      writes_.push(bson::Builder{"insert", entry->second}.add("document", document));
    if (writes_.view().bytes().size() >= most_bytes) send();
  }

  void send() {
    if (writes_.view().empty()) return;
    const auto reply =
        connection_.run("admin", bson::Builder{"bulkWrite", 1}
                                     .add("ops", writes_.array())
                                     .add("nsInfo", collections_.array())
                                     .add("errorsOnly", true)
                                     .add("bypassDocumentValidation", options_.bypasses_validation));
    if (!first_batch(reply).empty()) throw CommandError{first_batch(reply).first().document()};
    writes_.clear();
    collections_.clear();
    indexes_.clear();
  }

 private:
  static constexpr std::size_t most_bytes = 2 << 20;  // This also keeps to the limit of 100,000 writes.

  Connection& connection_;
  const WriteOptions& options_;
  bson::Builder writes_;
  bson::Builder collections_;
  std::map<TableName, std::int32_t> indexes_;
};

}  // namespace

std::string Operation::encode() const {
  std::string bytes;
  for (const Cell& cell :
       std::initializer_list<Cell>{std::int64_t{std::to_underlying(kind)}, table.space, table.name, payload})
    tuple::append(bytes, cell);
  return bytes;
}

Operation Operation::decode(std::string_view bytes) {
  const auto text = [&] { return std::string{std::get<std::string_view>(tuple::take_cell(bytes))}; };
  return {.kind = static_cast<Kind>(std::get<std::int64_t>(tuple::take_cell(bytes))),
          .table = {.space = text(), .name = text()},
          .payload = text()};
}

void perform(Connection& connection, const Operation& operation, std::string_view uuid,
             const WriteOptions& options) {
  const CollectionHandle collection{.connection = connection, .table = operation.table, .uuid = uuid};
  if (const auto deletes = deletes_of(operation, options); !deletes.view().empty())
    collection.run("delete", {"deletes", deletes.array()});
  if (const auto documents = inserts_of(operation); !documents.empty())
    insert_documents(collection, documents, options);
}

void perform_together(Connection& connection, std::span<const Operation> operations,
                      const std::map<TableName, std::string>& uuids, const WriteOptions& options) {
  BulkWrite bulk{connection, options};
  for (const auto& operation : operations) {
    if (BulkWrite::takes(operation)) {
      bulk.add(operation, uuids.at(operation.table));
    } else {
      bulk.send();
      perform(connection, operation, uuids.at(operation.table), options);
    }
  }
  bulk.send();
}

bool remove_some(Connection& connection, const TableName& table, std::string_view uuid, int count) {
  const CollectionHandle collection{.connection = connection, .table = table, .uuid = uuid};
  const auto reply = collection.run("find", in_one_batch({"projection", bson::Builder{"_id", 1}}, count));
  const auto found = first_batch(reply);
  if (!found.empty()) collection.run("delete", {"deletes", deletes_of_ids(found).array()});
  return !found.empty();
}

}  // namespace logwake::mongodb
