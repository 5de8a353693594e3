#include "connectors/mysql/source/log_reader.h"

#include "connectors/mysql/source/fingerprint.h"
#include "rows/tuples/renumber.h"

namespace logwake::mysql {
namespace {

// The log has brought every change of structure that it was told of.
bool hides_changes(const SourceSchema& before, const SourceSchema& after) {
  return Fingerprint::parse(before.fingerprint) != Fingerprint::parse(after.fingerprint) ||
         before.computed != after.computed;
}

}  // namespace

BinlogReader::BinlogReader(Source& source, std::unique_ptr<RawLog> log, Position from)
    : SqlLogReader{source, std::move(log), std::move(from), hides_changes} {}

void BinlogReader::resolve(LogConsumer& pipeline, const LogBatch::Entry& entry) {
  using enum DdlEvent::What;
  const auto& alteration = std::get<DdlEvent>(entry);
  const auto& to = alteration.to;
  if (alteration.what == renamed || alteration.what == dropped)
    pipeline.handle(NameVacated{alteration.table, to, alteration.is_name_reused});
  // Any other table that the rows have gone to is checked if it is ever attached.
  if (alteration.what == renamed ? pipeline.selection().includes(to.name) : pipeline.find(to.id).has_value())
    pipeline.require_exclusions_follow({.name = to.name, .id = alteration.table.id});

  auto tables = pipeline.tables();
  std::erase_if(tables, [&](const KnownTable& table) {
    return !alteration.table.covers(table.source.name) || is_reflected(pipeline, table, alteration);
  });
  if (alteration.what == renamed)
    rename(pipeline, tables.empty() || alteration.is_name_reused ? nullptr : tables.data(), alteration);
  for (const auto& table : tables) {
    if (alteration.what == changed) alter(pipeline, table, alteration);
    if (alteration.what == dropped && !alteration.is_name_reused)
      pipeline.handle(TableDropped{table.source, alteration.position});
    if (alteration.what == emptied) truncate(pipeline, table, alteration.position, alteration.time);
  }
}

// With no copy, a table can start before the catalog that named it. Its rows then go by their logged columns.
bool BinlogReader::is_reflected(const LogConsumer& pipeline, const KnownTable& table,
                                const DdlEvent& alteration) const {
  const bool is_of_structure = alteration.evolve || alteration.what == DdlEvent::What::renamed ||
                               alteration.what == DdlEvent::What::dropped;
  if (is_of_structure && !pipeline.copies() && source().includes(table.named_at, alteration.position))
    return true;
  return table.start && source().includes(table.start->position, alteration.position);
}

bool BinlogReader::was_read_after(const KnownTable& table, const DdlEvent& alteration) const {
  return !table.read_until || source().includes(*table.read_until, alteration.position);
}

void BinlogReader::alter(LogConsumer& pipeline, const KnownTable& table, const DdlEvent& alteration) const {
  if (!alteration.evolve) {
    pipeline.handle(NeedsResync{table.source.id, alteration.reason});
    return;
  }
  auto [renamed, whole] = alteration.evolve(*table.schema);
  if (was_read_after(table, alteration)) whole.reset();
  pipeline.handle(SchemaChanged{.table_id = table.source.id,
                                .schema = std::move(whole),
                                .old_rows = old_rows(pipeline, *table.schema, false),
                                .reason_to_resync = alteration.reason,
                                .renamed = std::move(renamed)});
}

// `table` is the one that follows the rename, if any does.
void BinlogReader::rename(LogConsumer& pipeline, const KnownTable* table, const DdlEvent& alteration) const {
  const bool is_name_free = !pipeline.find(alteration.to.id);
  pipeline.handle(TableMoved{alteration.table.id, alteration.to, alteration.position, table != nullptr});
  if (table != nullptr && is_name_free && was_read_after(*table, alteration))
    pipeline.handle(NeedsResync{alteration.to.id, "it was renamed while it was read"});
}

// No statement has announced these columns. With no copy to keep exact, as from a start in the past, the
// log's own account of them is enough.
void BinlogReader::explain(LogConsumer& pipeline, const KnownTable& table, const LoggedSchema& logged) {
  pipeline.handle(
      SchemaChanged{.table_id = table.source.id,
                    .schema = pipeline.copies() ? std::nullopt : schema_when_logged(*table.schema, logged),
                    .old_rows = SchemaChanged::OldRows::not_copied,
                    .reason_to_resync = unexplained_structure});
}

}  // namespace logwake::mysql
