#include "connectors/mongodb/sink/operation.h"

#include "formats/tuple.h"

namespace logwake::mongodb {
namespace {

constexpr int removals_at_once = 5000;

void remove_ids(Connection& connection, const TableName& table, bson::Document documents) {
  bson::Builder ids;
  for (const auto& document : documents) ids.push(document.document().at("_id"));
  const auto all = bson::Builder{}.push(deletion({"_id", bson::Builder{"$in", ids.array()}}));
  connection.run(table.space, bson::Builder{"delete", table.name}.add("deletes", all.array()));
}

void remove_equal_rows(Connection& connection, const TableName& table, bson::Document documents) {
  bson::Builder deletes;
  for (const auto& document : documents) {
    const auto row = document.document().child("_id").at("row");
    const auto range = bson::Builder{"$gte", bson::Builder{"row", row}}.add(
        "$lte", bson::Builder{"row", row}.add("copy", bson::MaxKey{}));
    deletes.push(deletion({"_id", range}, 1));
  }
  connection.run(table.space, bson::Builder{"delete", table.name}.add("deletes", deletes.array()));
}

// The server would put the present time in its place.
bool has_empty_timestamp(bson::Document documents) {
  for (const auto& document : documents) {
    for (const auto& field : document.document()) {
      if (field.type() == BSON_TYPE_TIMESTAMP && field.timestamp() == 0) return true;
    }
  }
  return false;
}

void insert_documents(Connection& connection, const TableName& table, bson::Document documents,
                      Manner manner) {
  auto command = bson::Builder{"insert", table.name}.add("ordered", false);
  if (manner.bypasses_validation) command.add("bypassDocumentValidation", true);
  if (has_empty_timestamp(documents)) command.add("bypassEmptyTsReplacement", true);
  connection.run(table.space, command.add("documents", bson::Array{documents}));
}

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

// To replace is to remove and insert. An update could not take every field name that an insert takes, nor
// keep an
// `_id` that is equal and of another type, nor let two documents swap their values in a unique index.
void perform(Connection& connection, const Operation& operation, Manner manner) {
  using enum Operation::Kind;
  const auto& [kind, table, payload] = operation;
  const bson::Document documents{payload};
  if (kind == remove_like) remove_equal_rows(connection, table, documents);
  if (kind == remove || kind == replace || (kind == insert && manner.expects_twins))
    remove_ids(connection, table, documents);
  if (kind == insert || kind == replace) insert_documents(connection, table, documents, manner);
}

bool remove_some(Connection& connection, const TableName& table) {
  const auto reply = connection.run(table.space, bson::Builder{"find", table.name}
                                                     .add("projection", bson::Builder{"_id", 1})
                                                     .add("limit", removals_at_once)
                                                     .add("batchSize", removals_at_once)
                                                     .add("singleBatch", true));
  const auto found = first_batch(reply);
  if (!found.empty()) remove_ids(connection, table, found);
  return !found.empty();
}

bson::Builder deletion(const bson::Builder& filter, int limit) {
  return bson::Builder{"q", filter}.add("limit", limit);
}

}  // namespace logwake::mongodb
