#include "connectors/mongodb/source/catalog.h"

#include <algorithm>

#include <fmt/format.h>

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/source/event.h"
#include "connectors/mongodb/source/names.h"

namespace logwake::mongodb {
namespace {

bool only_picks(bson::Document stage) {
  const auto operation = stage.first();
  if (operation.name() != "$project")
    return std::ranges::contains(std::array{"$match", "$sort", "$limit", "$skip", "$unset"},
                                 operation.name());
  for (const auto& field : operation.document()) {
    if (!field.is_number() && field.type() != BSON_TYPE_BOOL) return false;
  }
  return true;
}

Collection describe(const std::string& database, bson::Document entry) {
  const auto options = entry.child("options");
  Collection collection{.keeps_images = keeps_images(options),
                        .view_on = std::string{options.string("viewOn")}};
  auto& [table, obstacle, blocked, definition] = collection.discovered;
  table.name = {.space = database, .name = std::string{entry.string("name")}};
  const auto type = entry.string("type");
  if (type == "collection") {
    table.id = table_id(entry.child("info").at("uuid").binary().bytes);
    collection.collation = options.find("collation") ? Collation::other : Collation::simple;
    return collection;
  }
  for (const auto& stage : options.child("pipeline"))
    collection.computes = collection.computes || !only_picks(stage.document());
  // These have no UUID, and nothing keeps their ids apart.
  table.id = fmt::format("{} {}", type, table.name.name);
  table.keyless = true;
  if (type == "view") {
    obstacle.emplace(
        Remedy::intervene, fmt::format("{} is a view, which has no change stream", table.name.text()),
        fmt::format("select the collection behind it, '{}', or use --read snapshot", collection.view_on));
  } else {
    obstacle.emplace(
        Remedy::intervene,
        fmt::format("{} is a {} collection, which has no change stream", table.name.text(), type),
        "leave it out of tables:, or use --read snapshot");
  }
  return collection;
}

}  // namespace

std::vector<Collection> list_collections(Client& client) {
  std::vector<Collection> collections;
  for (Cursor cursor{client, Member::primary, {"listCollections", 1}};; cursor.advance()) {
    for (const auto& entry : cursor.batch()) {
      if (!is_internal(entry.document().string("name")))
        collections.push_back(describe(client.database(), entry.document()));
    }
    if (cursor.exhausted()) break;
  }
  std::ranges::sort(collections, {},
                    [](const Collection& collection) { return collection.discovered.table.name; });
  return collections;
}

}  // namespace logwake::mongodb
