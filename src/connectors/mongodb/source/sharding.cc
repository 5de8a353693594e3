#include "connectors/mongodb/source/sharding.h"

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/names.h"

namespace logwake::mongodb {
namespace {

std::map<std::string, std::vector<std::string>> find_shard_keys(Client& client, const bson::Builder& filter) {
  std::map<std::string, std::vector<std::string>> keys;
  if (!client.is_router()) return keys;
  try {
    Cursor cursor{client, Member::primary, "config",
                  bson::Builder{"find", "collections"}
                      .add("filter", filter)
                      .add("projection", bson::Builder{"key", 1})};
    for_each_document(cursor, [&](bson::Document entry) {
      keys.emplace(entry.string("_id"), shard_key_paths(entry.child("key")));
    });
  } catch (const CommandError& error) {
    if (error.code() != code::unauthorized) throw;
    throw Error{
        Remedy::intervene, "the account may not read the cluster's shard keys",
        R"(give it a role with the privilege {resource: {db: "config", collection: "collections"}, actions: ["find"]})"};
  }
  return keys;
}

}  // namespace

std::vector<std::string> shard_key_paths(bson::Document pattern) {
  std::vector<std::string> paths;
  for (const auto& part : pattern) {
    if (!bson::paths_overlap(part.name(), "_id")) paths.emplace_back(part.name());
  }
  return paths;
}

std::map<std::string, std::vector<std::string>> shard_keys(Client& client) {
  return find_shard_keys(client, {});
}

std::vector<std::string> shard_key_of(Client& client, const SourceTable& table) {
  const auto keys = find_shard_keys(
      client, has_uuid(table) ? with_uuid({}, "uuid", table) : bson::Builder{"_id", table.name.text()});
  return keys.empty() ? std::vector<std::string>{} : keys.begin()->second;
}

}  // namespace logwake::mongodb
