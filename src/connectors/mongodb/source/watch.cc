#include "connectors/mongodb/source/watch.h"

#include "connectors/mongodb/source/names.h"

namespace logwake::mongodb {
namespace {

bson::Builder stage(std::string_view json) {
  return bson::Builder::from_json(json).value_or(bson::Builder{});
}

// Each path counts, as does each value. $bsonSize would fail on the very ones that are too large.
constexpr auto without_huge_descriptions = R"({"$set": {"updateDescription": {"$cond": [
  {"$lt": [{"$sum": {"$map": {"input": {"$ifNull": [{"$objectToArray": "$updateDescription.updatedFields"}, []]},
                              "in": {"$bsonSize": "$$this"}}}}, 8000000]},
  "$updateDescription", {"tooLarge": true}]}}})";

// The server demands that stages leave `_id` alone. So whatever else Logwake needs of an event lies in there
// while the user's stages run.
constexpr auto stow = R"({"$set": {"_id": {"token": "$_id", "own": {
  "operationType": "$operationType", "clusterTime": "$clusterTime", "wallTime": "$wallTime", "ns": "$ns", "to": "$to",
  "collectionUUID": "$collectionUUID", "documentKey": "$documentKey", "operationDescription": "$operationDescription"}}}})";
constexpr auto unstow =
    R"({"$replaceWith": {"$mergeObjects": ["$$ROOT", "$_id.own", {"_id": "$_id.token"}]}})";

// They may drop changes to documents, and no other event.
bson::Builder sparing_other_events(bson::Document own) {
  const auto operation = own.first();
  if (operation.name() == "$match") {
    const bson::Builder other{"_id.own.operationType", bson::Builder{"$nin", row_operations().array()}};
    return {"$match", bson::Builder{"$or", bson::Builder{}.push(other).push(operation).array()}};
  }
  if (operation.name() != "$redact") return bson::Builder{own};
  const bson::Builder is_change{
      "$in", bson::Builder{}.push("$$ROOT._id.own.operationType").push(row_operations().array()).array()};
  return {"$redact",
          bson::Builder{"$cond", bson::Builder{}.push(is_change).push(operation).push("$$KEEP").array()}};
}

}  // namespace

bson::Builder watch_command(std::variant<ClusterTime, bson::Document> start, const StreamOptions& options) {
  const Scope& scope = options.scope;
  bson::Builder stream{"showExpandedEvents", true};
  const auto* time = std::get_if<ClusterTime>(&start);
  time != nullptr ? stream.add("startAtOperationTime", bson::Timestamp{*time})
                  : stream.add("startAfter", std::get<bson::Document>(start));
  if (scope.database.empty()) stream.add("allChangesForCluster", true);
  if (options.images || options.looks_up)
    stream.add("fullDocument", options.looks_up ? "updateLookup" : "whenAvailable");
  if (options.images && options.detail == Detail::history)
    stream.add("fullDocumentBeforeChange", "whenAvailable");
  auto pipeline = bson::Builder{}.push(bson::Builder{"$changeStream", stream});
  if (!options.filter.view().empty()) pipeline.push(bson::Builder{"$match", options.filter});
  if (options.strip_descriptions) pipeline.push(stage(without_huge_descriptions));
  if (!options.stages.view().empty()) {
    pipeline.push(stage(stow));
    for (const auto& own : options.stages.view()) pipeline.push(sparing_other_events(own.document()));
    pipeline.push(stage(unstow));
  }
  pipeline.push(bson::Builder{"$changeStreamSplitLargeEvent", bson::Builder{}});
  auto command =
      scope.collection.empty() ? bson::Builder{"aggregate", 1} : bson::Builder{"aggregate", scope.collection};
  command.add("pipeline", pipeline.array()).add("cursor", bson::Builder{"batchSize", 0});
  return command;
}

}  // namespace logwake::mongodb
