#include "connectors/kit/sql_log_reader.h"

#include "connectors/kit/change_resolver.h"

namespace logwake {

void SqlLogReader::resolve_rows(LogConsumer& pipeline, KnownTable table,
                                std::span<const Batch* const> batches, LogRange range) {
  const std::string id = table.source.id;
  const CopyStart start = table.start.value_or(CopyStart{});
  ChangeResolver aligner{batches};
  for (const Batch* batch : batches) {
    const auto changes = changes_after(start, *batch);
    if (changes.empty()) continue;
    const LoggedSchema& logged = *batch->logged_schema();
    if (logged.fault) {
      pipeline.handle(RowsUnreadable{id, *logged.fault});
      return;
    }
    auto places = adds_to_schema(logged, *table.schema) ? std::nullopt : match(logged, *table.schema);
    if (!places) {
      pipeline.handle(RowsChanged{id, aligner.take()});
      explain(pipeline, table, logged);
      table = pipeline.find(id).value_or(KnownTable{});
      if (!table.start) return;
      places = match(logged, *table.schema);
    }
    if (places && aligner.add(changes, logged, *places, *table.schema)) continue;
    pipeline.handle(RowsChanged{id, aligner.take()});
    pipeline.handle(NeedsResync{id, unidentified_rows});
    return;
  }
  pipeline.handle(RowsChanged{id, aligner.take(), range});
}

Backlog SqlLogReader::backlog(std::chrono::milliseconds time) {
  Backlog backlog = LogReaderBase::backlog(time);
  backlog.lacks_schema_changes = true;
  return backlog;
}

void SqlLogReader::explain(LogConsumer& pipeline, const KnownTable& table, const LoggedSchema& logged) {
  const std::string& id = table.source.id;
  const auto latest = catalog_.current_schema(pipeline, table);
  if (latest && !logged.part.empty() && !latest->parts.contains(logged.part)) {
    // The part came and went between two polls, and may be a table of its own by now.
    pipeline.handle(NeedsResync{id, unexplained_structure, logged.part});
    const auto part = source().describe({.id = logged.part});
    if (part && pipeline.selection().includes(part->table.name))
      pipeline.require_exclusions_follow(part->table);
    return;
  }
  const auto then = latest ? interpolate(*table.schema, logged, *latest) : std::nullopt;
  if (!latest || !then || !pipeline.with_options(table, *then)) {
    pipeline.handle(NeedsResync{id, unexplained_structure});
  } else if (!logged.part.empty() && then->replica_identity == table.schema->replica_identity &&
             catalog_.saw_safe_change(table.schema.get(), *latest) && match(logged, *latest)) {
    // A partition that was empty at the last poll has hidden nothing, though it has rows by now.
    pipeline.handle(SchemaChanged{id, latest});
  } else {
    pipeline.handle(SchemaChanged{
        id, then, old_rows(pipeline, *then, catalog_.hides_changes(pipeline, id, *then, *latest))});
  }
}

}  // namespace logwake
