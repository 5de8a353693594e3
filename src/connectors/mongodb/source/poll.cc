#include "connectors/mongodb/source/poll.h"

#include <absl/strings/escaping.h>

#include "connectors/mongodb/source/read.h"
#include "formats/bson/key.h"

namespace logwake::mongodb {
namespace {

bson::Builder beyond(bson::Document last, const std::string& field) {
  bson::Builder conditions;
  const auto id = last.find("_id");
  if (field != "_id") {
    // A sort would take an array for one of its elements.
    const auto not_placed = bson::Builder{}.push("array").push("missing");
    const bson::Builder is_not_placed{
        "$in", bson::Builder{}.push(bson::Builder{"$type", "$" + field}).push(not_placed.array()).array()};
    conditions.push(bson::Builder{"$not", is_not_placed});
  }
  if (id && field == "_id") conditions.push(comparison("$gt", field, *id));
  if (id && field != "_id") {
    const auto either =
        bson::Builder{}.push(comparison("$gt", field, last.at("value"))).push(comparison("$gt", "_id", *id));
    conditions.push(comparison("$gte", field, last.at("value"))).push(bson::Builder{"$or", either.array()});
  }
  return {"$expr", bson::Builder{"$and", conditions.array()}};
}

std::string encode_cursor(const std::string& field, bson::Document last) {
  return absl::Base64Escape(bson::Builder{"field", field}.add("last", last).view().bytes());
}

Recent read_beyond(Client& client, const SourceTable& table, bson::Document last, const PollOptions& options,
                   int direction) {
  const auto& field = options.field;
  bson::Builder order{field, direction};
  if (field != "_id") order.add("_id", direction);
  const auto pipeline = bson::Builder{}
                            .push(bson::Builder{"$match", beyond(last, field)})
                            .push(bson::Builder{"$sort", order})
                            .push(bson::Builder{"$limit", options.batch_size})
                            .push(bson::Builder{"$project", bson::Builder{"value", "$" + field}});
  const auto arguments = bson::Builder{"pipeline", pipeline.array()}.add("cursor", bson::Builder{});
  Recent recent;
  bson::Builder newest{last};
  bson::KeyEncoder keys;
  if (const auto cursor = read_collection(client, table, "aggregate", arguments, 0)) {
    for_each_document(*cursor, [&](bson::Document found) {
      recent.keys.emplace_back(keys.encode(found.at("_id")));
      newest = bson::Builder{found};
    });
  }
  recent.cursor = encode_cursor(field, newest.view());
  recent.has_more = std::ssize(recent.keys) == options.batch_size;
  return recent;
}

}  // namespace

std::string newest_cursor(Client& client, const SourceTable& table, const PollOptions& options) {
  return read_beyond(client, table, {}, {.field = options.field, .batch_size = 1}, -1).cursor;
}

Recent poll_collection(Client& client, const SourceTable& table, const std::string& cursor,
                       const PollOptions& options) {
  std::string bytes;
  // A cursor on another field is of no use. What that skips, the next pass finds.
  if (!absl::Base64Unescape(cursor, &bytes) || !bson::Document::is_well_formed(bytes) ||
      bson::Document{bytes}.string("field") != options.field)
    return {.cursor = newest_cursor(client, table, options)};
  return read_beyond(client, table, bson::Document{bytes}.child("last"), options, 1);
}

}  // namespace logwake::mongodb
