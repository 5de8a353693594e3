#include "connectors/mongodb/sink/furnish.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/errors.h"
#include "core/log.h"

namespace logwake::mongodb {
namespace {

using Indexes = std::map<std::string, bson::Builder>;

// `capped` is not among them: a transaction cannot write to such a collection, and the source's deletes
// arrive anyway.
constexpr auto fixed_options = std::to_array<std::string_view>({"collation", "clusteredIndex"});
constexpr auto validation_options =
    std::to_array<std::string_view>({"validator", "validationLevel", "validationAction"});

std::string_view bytes_of(bson::Document options, std::string_view name) {
  return options.find(name).transform(&bson::Element::bytes).value_or("");
}

// Of those that differ, the source's value, or what switches it off.
bson::Builder changed_options(bson::Document present, bson::Document wanted, bool has_every_field) {
  bson::Builder changes;
  const auto follow = [&](std::string_view name, const auto& off) {
    const auto value = wanted.find(name);
    if (bytes_of(present, name) != bytes_of(wanted, name))
      value ? changes.add(name, *value) : changes.add(name, off);
  };
  follow("changeStreamPreAndPostImages", bson::Builder{"enabled", false});
  follow("expireAfterSeconds", "off");
  const bool validates = has_every_field && wanted.find("validator");
  if (!validates && present.find("validator")) changes.add("validator", bson::Builder{});
  for (const auto name : validation_options) {
    if (validates && wanted.find(name)) follow(name, bson::Null{});
  }
  return changes;
}

// The server lists an index's options in no fixed order.
bool is_same_index(bson::Document one, bson::Document other) {
  const auto options = [](bson::Document index) {
    std::set<std::string_view> all;
    for (const auto& option : index) {
      if (option.name() != "v" && option.name() != "ns" && option.name() != "background")
        all.insert(option.bytes());
    }
    return all;
  };
  return options(one) == options(other);
}

bool is_of_id(bson::Document index) { return index.string("name") == "_id_" || index.flag("clustered"); }

Indexes present_indexes(Client& client, const TableName& table) {
  Indexes indexes;
  Cursor cursor{client, Member::primary, table.space, {"listIndexes", table.name}};
  for_each_document(cursor, [&](bson::Document index) {
    if (!is_of_id(index)) indexes.emplace(index.string("name"), index);
  });
  return indexes;
}

Indexes wanted_indexes(const Blueprint& blueprint) {
  Indexes indexes;
  for (const auto& entry : bson::Document{blueprint.description}.child("indexes")) {
    const auto index = entry.document();
    if (!is_of_id(index) && (blueprint.has_every_field || !index.flag("unique")))
      indexes.emplace(index.string("name"), index);
  }
  return indexes;
}

void drop_index(Store& store, const TableName& table, const std::string& name) {
  store.client().run(table.space, with_majority(bson::Builder{"dropIndexes", table.name}.add("index", name)));
}

// What cannot be copied is no reason to stop copying documents.
void attempt(Client& client, const TableName& table, std::string_view what, bson::Builder command) {
  try {
    client.run(table.space, with_majority(std::move(command)));
  } catch (const CommandError& error) {
    if (error.remedy() == Remedy::retry) throw;
    log::warn(fmt::format("{} lacks its source's {} for now: {}", table.text(), what, error.what()));
  }
}

void build_indexes(Client& builder, const TableName& table, const Indexes& missing, bool has_collation) {
  for (const auto& [name, index] : missing) {
    bson::Builder specification{index.view()};
    if (has_collation && !index.view().find("collation"))
      specification.add("collation", bson::Builder{"locale", "simple"});
    log::info(fmt::format("{}: building the index '{}'", table.text(), name));
    attempt(builder, table, fmt::format("index '{}'", name),
            bson::Builder{"createIndexes", table.name}.add("indexes",
                                                           bson::Builder{}.push(specification).array()));
  }
}

}  // namespace

std::optional<bson::Builder> listed_collection(Client& client, const TableName& table) {
  const auto reply = client.run(
      table.space, bson::Builder{"listCollections", 1}.add("filter", bson::Builder{"name", table.name}));
  const auto found = first_batch(reply);
  return found.empty() ? std::nullopt : std::optional<bson::Builder>{found.first().document()};
}

void prepare_collection(Store& store, const TableName& table, bson::Document blueprint) {
  const auto wanted = blueprint.child("options");
  if (const auto listed = listed_collection(store.client(), table)) {
    const auto agrees = [&](auto name) {
      return bytes_of(listed->view().child("options"), name) == bytes_of(wanted, name);
    };
    if (blueprint.empty() || std::ranges::all_of(fixed_options, agrees)) return;
    // By its UUID, so that a process that was replaced cannot drop the one that comes next.
    store.fenced([](Connection& /*connection*/) {});
    store.client().run(table.space, with_majority(bson::Builder{"drop", table.name}.add(
                                        "collectionUUID", listed->view().child("info").at("uuid"))));
  }
  bson::Builder create{"create", table.name};
  for (const auto name : fixed_options) {
    if (const auto value = wanted.find(name)) create.add(name, *value);
  }
  store.client().run(table.space, with_majority(std::move(create)));
}

void furnish_collection(Store& store, Client& builder, const TableName& table, const Blueprint& blueprint) {
  const auto listed = listed_collection(store.client(), table);
  if (!listed) return;
  const auto options = listed->view().child("options");
  const auto changes = changed_options(options, bson::Document{blueprint.description}.child("options"),
                                       blueprint.has_every_field);
  if (!changes.view().empty())
    attempt(store.client(), table, "options", bson::Builder{"collMod", table.name}.add_all(changes.view()));

  auto missing = wanted_indexes(blueprint);
  const auto made = store.own_indexes(table);
  std::set<std::string> own;
  std::vector<std::string> outdated;
  for (const auto& [name, index] : present_indexes(store.client(), table)) {
    const bool is_wanted = missing.contains(name) && is_same_index(missing.at(name).view(), index.view());
    if (made.contains(name) && !is_wanted) outdated.push_back(name);
    if (is_wanted) own.insert(name);
    if (is_wanted || !made.contains(name)) missing.erase(name);
  }
  own.insert_range(missing | std::views::keys);
  if (!outdated.empty()) store.fenced([](Connection& /*connection*/) {});
  for (const auto& name : outdated) drop_index(store, table, name);
  if (own != made) store.set_own_indexes(table, own);
  build_indexes(builder, table, missing, options.find("collation").has_value());
}

bool drop_unique_indexes(Store& store, const TableName& table) {
  const auto made = store.own_indexes(table);
  bool dropped = false;
  for (const auto& [name, index] : present_indexes(store.client(), table)) {
    if (!made.contains(name) || !index.view().flag("unique")) continue;
    log::info(fmt::format("{}: the unique index '{}' is set aside until the pipeline has caught up",
                          table.text(), name));
    drop_index(store, table, name);
    dropped = true;
  }
  return dropped;
}

}  // namespace logwake::mongodb
