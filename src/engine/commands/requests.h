#pragma once

#include <span>

#include "engine/commit.h"
#include "engine/verify/compare.h"

// Only the process that runs a pipeline can hold its log, so other commands leave their work in the sink.
namespace logwake {

// What `serve_request` throws, so that the pipeline starts again without these tables. The request is removed
// only after that.
struct DropRequested : std::exception {
  explicit DropRequested(std::vector<TableName> names) : tables{std::move(names)} {}

  std::vector<TableName> tables;
};

Error not_followed(const std::string& pattern, const State& state);

// Requests a resync of each table in `among` that a pattern matches, by its name in the source or in the
// sink. Returns their names in the sink.
std::vector<std::string> request_resyncs(const Endpoints& endpoints, const Settings& settings,
                                         std::span<const std::string> patterns, const Selection& among);

void request_resync(Sink& sink, const std::vector<int>& table_numbers);
void request_drop(Sink& sink, std::span<const TableName> tables);
void request_repair(Sink& sink, const Table& table, std::span<const Suspect> suspects);

// Carries out the first request, and removes it in the same commit. False if there is none.
bool serve_request(const Context& context, const Observer& repair_observer = {});

}  // namespace logwake
