#include "connectors/mongodb/source/watch_command.h"

#include <span>

#include <absl/strings/ascii.h>

namespace logwake::mongodb {
namespace {

bson::Builder like(std::string_view glob) {
  std::string regex;
  for (const char c : glob) {
    if (absl::ascii_ispunct(static_cast<unsigned char>(c))) regex += c == '*' ? '.' : '\\';
    regex += c;
  }
  return bson::Builder{"$regex", "^" + regex + "\\z"}.add("$options", "s");
}

// One filter for each way to read each pattern: as a collection, or as a database and a collection.
bson::Builder name_filters(std::span<const Pattern> patterns) {
  bson::Builder filters;
  for (const auto& pattern : patterns) {
    const std::string_view text = pattern.text();
    filters.push(bson::Builder{"ns.coll", like(text)});
    if (const auto dot = text.find('.'); dot != std::string_view::npos)
      filters.push(
          bson::Builder{"ns.db", like(text.substr(0, dot))}.add("ns.coll", like(text.substr(dot + 1))));
  }
  return filters;
}

// The types of the events that change a document, as an array.
bson::Builder row_operations() { return bson::list("insert", "update", "replace", "delete"); }

bson::Builder stage(std::string_view json) {
  return bson::Builder::from_json(json).value_or(bson::Builder{});
}

// The sum counts each path and value. $bsonSize of the whole would fail on just the oversized ones.
constexpr auto without_huge_descriptions = R"({"$set": {"updateDescription": {"$cond": [
  {"$lt": [{"$sum": {"$map": {"input": {"$ifNull": [{"$objectToArray": "$updateDescription.updatedFields"}, []]},
                              "in": {"$bsonSize": "$$this"}}}}, 8000000]},
  "$updateDescription", {"tooLarge": true}]}}})";

// The server demands that stages leave `_id` alone. So whatever else Logwake needs of an event lies in there
// while the user's stages run.
constexpr auto save_metadata = R"({"$set": {"_id": {"token": "$_id", "own": {
  "operationType": "$operationType", "clusterTime": "$clusterTime", "wallTime": "$wallTime", "ns": "$ns", "to": "$to",
  "collectionUUID": "$collectionUUID", "documentKey": "$documentKey", "operationDescription": "$operationDescription"}}}})";
constexpr auto restore_metadata =
    R"({"$replaceWith": {"$mergeObjects": ["$$ROOT", "$_id.own", {"_id": "$_id.token"}]}})";

bson::Builder for_changes(const bson::Element& expression, std::string_view otherwise) {
  const auto is_change = bson::list("$$ROOT._id.own.operationType", row_operations().array());
  return {"$cond", bson::list(bson::Builder{"$in", is_change.array()}, expression, otherwise).array()};
}

bson::Builder computing_for_changes(bson::Document fields) {
  bson::Builder guarded;
  for (const auto& field : fields) {
    const auto inner = field.document();
    if (inner.empty()) {
      guarded.add(field.name(), field);
    } else if (field.type() == BSON_TYPE_ARRAY || inner.first().name().starts_with('$')) {
      guarded.add(field.name(), for_changes(field, "$$REMOVE"));
    } else {
      guarded.add(field.name(), computing_for_changes(inner));
    }
  }
  return guarded;
}

// The user's stages are for changes to documents. They may neither drop another event nor fail on it.
bson::Builder only_for_changes(bson::Document own) {
  const auto operation = own.first();
  const auto name = operation.name();
  if (name == "$match") {
    const bson::Builder other{"_id.own.operationType", bson::Builder{"$nin", row_operations().array()}};
    return {name, bson::Builder{"$or", bson::list(other, operation).array()}};
  }
  if (name == "$redact") return {name, for_changes(operation, "$$KEEP")};
  const bool computes = operation.type() == BSON_TYPE_DOCUMENT &&
                        (name == "$set" || name == "$addFields" || name == "$project");
  return computes ? bson::Builder{name, computing_for_changes(operation.document())} : bson::Builder{own};
}

// What a stage takes out of `fullDocument` would still show in `updateDescription` and the pre-image, so
// those are removed unless the user's stages name them.
void add_user_stages(bson::Builder& pipeline, bson::Document stages) {
  std::string reshaping;
  pipeline.push(stage(save_metadata));
  for (const auto& own : stages) {
    pipeline.push(only_for_changes(own.document()));
    if (own.document().first().name() != "$match") reshaping += own.bytes();
  }
  for (const auto* field : {"updateDescription", "fullDocumentBeforeChange"}) {
    if (!reshaping.empty() && !reshaping.contains(field)) pipeline.push(bson::Builder{"$unset", field});
  }
  pipeline.push(stage(restore_metadata));
}

}  // namespace

bson::Builder event_filter(const Selection& selection) {
  if (selection.patterns.empty() && selection.excluded_tables.empty()) return {};
  bson::Builder selected;
  if (!selection.patterns.empty()) selected.add("$or", name_filters(selection.patterns).array());
  if (!selection.excluded_tables.empty())
    selected.add("$nor", name_filters(selection.excluded_tables).array());
  const bson::Builder other_events{"operationType", bson::Builder{"$nin", row_operations().array()}};
  return {"$or", bson::list(selected, other_events).array()};
}

bson::Builder watch_command(std::variant<ClusterTime, bson::Document> start, const StreamOptions& options) {
  const Scope& scope = options.scope;
  bson::Builder stream{"showExpandedEvents", true};
  const auto* time = std::get_if<ClusterTime>(&start);
  time != nullptr ? stream.add("startAtOperationTime", bson::Timestamp{*time})
                  : stream.add("startAfter", std::get<bson::Document>(start));
  if (scope.database.empty()) stream.add("allChangesForCluster", true);
  if (options.images || options.looks_up)
    stream.add("fullDocument", options.looks_up ? "updateLookup" : "whenAvailable");
  if (options.images && options.detail == ChangeDetail::before_and_patch)
    stream.add("fullDocumentBeforeChange", "whenAvailable");
  auto pipeline = bson::list(bson::Builder{"$changeStream", stream});
  if (!options.filter.view().empty()) pipeline.push(bson::Builder{"$match", options.filter});
  if (options.strip_descriptions) pipeline.push(stage(without_huge_descriptions));
  if (!options.stages.view().empty()) add_user_stages(pipeline, options.stages.view());
  pipeline.push(bson::Builder{"$changeStreamSplitLargeEvent", bson::Builder{}});
  auto command =
      scope.collection.empty() ? bson::Builder{"aggregate", 1} : bson::Builder{"aggregate", scope.collection};
  command.add("pipeline", pipeline.array()).add("cursor", bson::Builder{"batchSize", 0});
  return command;
}

}  // namespace logwake::mongodb
