#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "connectors/mongodb/client.h"
#include "model/source_table.h"

namespace logwake::mongodb {

// One part of a commit. It is small enough for a transaction of its own, and can be stored until its turn.
struct Operation {
  enum class Kind : std::uint8_t {
    insert,        // Documents whose ids are unlikely to be there.
    replace,       // Documents.
    remove,        // Documents that hold an id each.
    remove_equal,  // The same for a keyless table: each removes one document with an equal row.
    empty,
    prepare,  // An `IndexSpec`'s description.
  };

  Kind kind;
  TableName table;
  std::string payload;  // A BSON array of documents, or that description.

  std::string encode() const;
  static Operation decode(std::string_view bytes);
};

// How to write, which is learned from the server's refusals.
struct WriteOptions {
  bool expects_duplicates = false;  // An insert has met its id, so every insert first removes that id.
  bool bypasses_validation = false;
  std::set<TableName> unindexed;  // Collections whose indexes have been dropped for now.
};

// These run in the connection's open transaction, and fail if the collection has another UUID.
void perform(Connection& connection, const Operation& operation, std::string_view uuid,
             const WriteOptions& options);

// `perform` for each, in as few commands as their size allows. It needs MongoDB 8.0, and its errors do not
// tell which operation was refused.
void perform_together(Connection& connection, std::span<const Operation> operations,
                      const std::map<TableName, std::string>& uuids, const WriteOptions& options);

// Removes some of a collection's documents. False once there were none.
bool remove_some(Connection& connection, const TableName& table, std::string_view uuid, int count);

}  // namespace logwake::mongodb
