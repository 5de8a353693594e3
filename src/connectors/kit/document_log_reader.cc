#include "connectors/kit/document_log_reader.h"

#include <algorithm>
#include <deque>

#include "base/log.h"
#include "formats/bson/key.h"
#include "rows/documents/shard_key.h"

namespace logwake {
namespace {

std::optional<KnownTable> table_named(const LogConsumer& pipeline, const TableName& name) {
  for (auto& table : pipeline.tables()) {
    if (table.source.name == name) return std::move(table);
  }
  return std::nullopt;
}

}  // namespace

void DocumentLogReader::resolve_rows(LogConsumer& pipeline, KnownTable table,
                                     std::span<const Batch* const> batches, LogRange range) {
  std::vector<Change> changes;
  for (const Batch* batch : batches)
    changes.append_range(changes_after(table.start.value_or(CopyStart{}), *batch));
  const auto is_whole = [](const Change& change) { return bson::is_id_alone(bson::Document{change.key}); };
  std::deque<std::string> keys;
  if ((!table.key_paths.empty() || !std::ranges::all_of(changes, is_whole)) &&
      !complete_keys(changes, table.key_paths, !is_filtered_, keys)) {
    pipeline.handle(NeedsResync{table.source.id, "the log does not tell a document's new shard key"});
    return;
  }
  pipeline.handle(RowsChanged{table.source.id, std::move(changes), range});
}

void DocumentLogReader::resolve_unknown(LogConsumer& pipeline, const Batch& batch) {
  if (batch.size() > 0) follow_move(pipeline, batch.table(), Position{batch.front().position});
}

void DocumentLogReader::resolve(LogConsumer& pipeline, const LogBatch::Entry& entry) {
  const auto& event = std::get<TableEvent>(entry);
  if (event.what == TableEvent::What::resharded) {
    follow_resharding(pipeline, event);
  } else if (event.what != TableEvent::What::created || pipeline.find(event.table.id) ||
             !follow_move(pipeline, event.table, event.position)) {
    LogReaderBase::resolve(pipeline, entry);
  }
}

// A collection that has a new id, with no drop before it, was moved by the server, which has not logged its
// documents. False if this is no such collection.
bool DocumentLogReader::follow_move(LogConsumer& pipeline, const SourceTable& table,
                                    const Position& position) const {
  const auto known = table_named(pipeline, table.name);
  if (!known || source().includes(known->named_at, position)) return false;
  log::info(table.name, "it was moved to another shard");
  pipeline.handle(TableRekeyed{table, position});
  return true;
}

void DocumentLogReader::follow_resharding(LogConsumer& pipeline, const TableEvent& event) const {
  const auto is_reflected = [&](const std::optional<KnownTable>& table) {
    return table && source().includes(table->named_at, event.position);
  };
  const auto table = table_named(pipeline, event.table.name);
  if (!table || is_reflected(table) || is_reflected(pipeline.find(event.table.id))) return;
  const bool was_planned_later = !table->start || source().includes(table->start->position, event.position);
  // A topic tells its shard key whenever it is opened, as it cannot know which one the table had.
  const bool keeps_keys = table->source.key_paths == event.table.key_paths &&
                          (event.table.key_paths.empty() || !pipeline.copies());
  if (table->source.id == event.table.id && (was_planned_later || keeps_keys)) return;
  log::info(event.table.name, "it has a new shard key");
  pipeline.handle(TableRekeyed{event.table, event.position});
}

}  // namespace logwake
