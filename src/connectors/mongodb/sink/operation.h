#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "connectors/mongodb/client.h"
#include "core/table.h"

namespace logwake::mongodb {

// One part of a commit. It is small enough for a transaction of its own, and can be stored until its turn.
struct Operation {
  enum class Kind : std::uint8_t {
    insert,       // Documents whose ids are unlikely to be there.
    replace,      // Documents.
    remove,       // Documents that hold an id each.
    remove_like,  // The same for a multiset: each removes one document with an equal row.
    empty,        // These two cannot be part of a larger transaction.
    prepare,      // A blueprint.
  };

  Kind kind;
  TableName table;
  std::string payload;  // A BSON array, or the blueprint.

  bool stands_alone() const { return kind == Kind::empty || kind == Kind::prepare; }

  std::string encode() const;
  static Operation decode(std::string_view bytes);
};

// How to write, which is learned from the server's refusals.
struct Manner {
  bool expects_twins = false;  // An insert has met its id, so every insert removes it first.
  bool bypasses_validation = false;
};

// The commands below run in the connection's open transaction.
void perform(Connection& connection, const Operation& operation, Manner manner);

// Removes some of a collection's documents. False once there were none.
bool remove_some(Connection& connection, const TableName& table);

// `limit` is 1, or 0 for all that match.
bson::Builder deletion(const bson::Builder& filter, int limit = 0);

}  // namespace logwake::mongodb
