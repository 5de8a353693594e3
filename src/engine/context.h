#pragma once

#include <stop_token>

#include "engine/state.h"
#include "engine/status/metrics.h"
#include "engine/tables/compiled_mapping.h"
#include "engine/tables/table_scope.h"
#include "model/settings.h"
#include "model/sink_extensions.h"
#include "model/source_extensions.h"

namespace logwake {

class Pauser;
class UnfinishedCopies;

// What the parts of one attempt share. `state` runs ahead of the sink by the open transactions, so after
// any error it has to be read back.
struct Context {
  Source& source;
  Sink& sink;
  const Settings& settings;
  State& state;
  PipelineMetrics& metrics;
  std::stop_token stop;
  Subscription* subscription = nullptr;
  // These two are null in a command that only changes the stored progress.
  Pauser* pauser = nullptr;
  UnfinishedCopies* unfinished_copies = nullptr;
  const Table* replayed = nullptr;
  mutable CompiledMappingCache compiled_mappings;

  const Encoding& encoding() const { return sink.encoding(); }
  TableScope scope() const { return {state, settings.selection, encoding(), replayed}; }
  std::shared_ptr<const CompiledMapping> compiled(const Table& table) const {
    return compiled_mappings.of(encoding(), table);
  }

  // The position that a read of this attached table has to include.
  const Position& floor(const Table& table) const {
    const auto& start = std::get<Attached>(table.phase).start.position;
    return source.includes(state.position, start) ? state.position : start;
  }
};

}  // namespace logwake
