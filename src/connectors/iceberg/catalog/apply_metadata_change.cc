#include "connectors/iceberg/catalog/apply_metadata_change.h"

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "formats/number.h"

namespace logwake::iceberg {
namespace {

using nlohmann::json;

constexpr std::size_t default_previous_versions = 100;

bool holds(const json& requirement, const Metadata& table) {
  const auto& type = requirement.at("type");
  if (type == "assert-table-uuid") return requirement.at("uuid") == table.uuid;
  if (type == "assert-current-schema-id") return requirement.at("current-schema-id") == table.schema_id;
  if (type == "assert-default-spec-id") return requirement.at("default-spec-id") == table.layout.spec.id;
  if (type == "assert-last-assigned-field-id")
    return requirement.at("last-assigned-field-id") == table.layout.last_column_id;
  const auto ref = table.refs.find(requirement.at("ref"));
  return requirement.at("snapshot-id") == (ref == table.refs.end() ? json{} : json(ref->second.snapshot));
}

// Finds the conflicts that no requirement covers: a new tag, or ids that a commit to another branch took.
bool conflicts_with(const json& update, const Metadata& table) {
  if (update.at("action") == "remove-snapshots") {
    const std::set<std::int64_t> ids = update.at("snapshot-ids");
    return std::ranges::any_of(table.refs, [&](const auto& ref) {
      return ref.first != "main" && ids.contains(ref.second.snapshot);
    });
  }
  if (update.at("action") == "add-schema") return table.schemas.contains(update.at("schema").at("schema-id"));
  if (update.at("action") == "add-spec") return table.specs.contains(update.at("spec").at("spec-id"));
  return update.at("action") == "add-snapshot" &&
         update.at("snapshot").at("sequence-number") <= table.last_sequence;
}

void remove_snapshots(json& metadata, const std::set<std::int64_t>& ids) {
  const auto is_removed = [&](const json& entry) { return ids.contains(entry.at("snapshot-id")); };
  for (const auto* list : {"snapshots", "statistics", "partition-statistics"}) {
    if (metadata.contains(list)) std::erase_if(metadata[list].get_ref<json::array_t&>(), is_removed);
  }
  // A gap in this log would mislead a reader that travels in time.
  auto& log = metadata.at("snapshot-log").get_ref<json::array_t&>();
  log.erase(log.begin(), std::ranges::find_if(log | std::views::reverse, is_removed).base());
}

void update_layout(json& metadata, const std::string& action, const json& update) {
  const auto chosen = [&](const char* list, const char* id) {
    return update.at(id) == -1 ? metadata.at(list).back().at(id) : update.at(id);
  };
  if (action == "add-schema") {
    metadata["schemas"].push_back(update.at("schema"));
    metadata["last-column-id"] = update.at("last-column-id");
  } else if (action == "set-current-schema") {
    metadata["current-schema-id"] = chosen("schemas", "schema-id");
  } else if (action == "add-sort-order") {
    auto& orders = metadata.at("sort-orders").get_ref<json::array_t&>();
    if (!std::ranges::contains(orders, update.at("sort-order"))) orders.push_back(update.at("sort-order"));
  } else if (action == "set-default-sort-order") {
    metadata["default-sort-order-id"] = update.at("sort-order-id");
  } else if (action == "add-spec") {
    metadata["partition-specs"].push_back(update.at("spec"));
    for (const auto& field : update.at("spec").at("fields"))
      metadata["last-partition-id"] = std::max(metadata["last-partition-id"], field.at("field-id"));
  } else {
    metadata["default-spec-id"] = chosen("partition-specs", "spec-id");
  }
}

void apply(json& metadata, const json& update) {
  const std::string action = update.at("action");
  if (action == "set-properties") {
    metadata["properties"].update(update.at("updates"));
  } else if (action == "remove-properties") {
    for (const std::string name : update.at("removals")) metadata["properties"].erase(name);
  } else if (action == "add-snapshot") {
    const json& snapshot = metadata["snapshots"].emplace_back(update.at("snapshot"));
    metadata["last-sequence-number"] = snapshot.at("sequence-number");
    metadata["last-updated-ms"] = std::max(metadata["last-updated-ms"], snapshot.at("timestamp-ms"));
    if (snapshot.contains("first-row-id"))
      metadata["next-row-id"] = snapshot.value("first-row-id", 0L) + snapshot.value("added-rows", 0L);
  } else if (action == "set-snapshot-ref") {
    const json& id = update.at("snapshot-id");
    metadata["refs"]["main"].update({{"snapshot-id", id}, {"type", "branch"}});
    metadata["current-snapshot-id"] = id;
    metadata["snapshot-log"].push_back({{"snapshot-id", id}, {"timestamp-ms", metadata["last-updated-ms"]}});
  } else if (action == "remove-snapshots") {
    remove_snapshots(metadata, update.at("snapshot-ids"));
  } else {
    update_layout(metadata, action, update);
  }
}

}  // namespace

json first_metadata(const std::string& uuid, const std::string& location, TableSchema schema, int format,
                    const Entries& properties) {
  int last_id = 0;
  for (auto& field : schema.fields) field.id = ++last_id;
  for (auto& field : schema.fields) field.element_id = field.type.kind == Kind::list ? ++last_id : 0;
  json metadata{{"format-version", format},
                {"table-uuid", uuid},
                {"location", location},
                {"last-sequence-number", 0},
                {"last-updated-ms", unix_milliseconds()},
                {"last-column-id", last_id},
                {"current-schema-id", 0},
                {"schemas", json::array({schema_json(schema, 0)})},
                {"default-spec-id", 0},
                {"partition-specs", json::array({spec_json({})})},
                {"last-partition-id", 999},
                {"default-sort-order-id", 0},
                {"sort-orders", json::array({{{"order-id", 0}, {"fields", json::array()}}})},
                {"properties", properties},
                {"snapshots", json::array()},
                {"snapshot-log", json::array()}};
  if (format >= 3) metadata["next-row-id"] = 0;
  return metadata;
}

bool apply_change(json& metadata, const Metadata& as_read, const MetadataChange& change) {
  if (!std::ranges::all_of(change.requirements(), [&](const json& each) { return holds(each, as_read); }) ||
      std::ranges::any_of(change.updates(), [&](const json& each) { return conflicts_with(each, as_read); }))
    return false;
  json& log = metadata["metadata-log"];
  log.push_back({{"metadata-file", as_read.file}, {"timestamp-ms", metadata.at("last-updated-ms")}});
  const auto kept = number::parse<std::size_t>(as_read.property("write.metadata.previous-versions-max"));
  while (log.size() > std::max(kept.value_or(default_previous_versions), 1UZ)) log.erase(0);

  metadata["last-updated-ms"] = std::max(metadata.value("last-updated-ms", 0L), unix_milliseconds());
  for (const auto& update : change.updates()) apply(metadata, update);
  return true;
}

}  // namespace logwake::iceberg
