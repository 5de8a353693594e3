#include "engine/tables/bulk_lookups.h"

#include <ranges>

namespace logwake {

Descriptions::Descriptions(Source& source, std::span<const SourceTable> tables) : source_{&source} {
  auto* bulk = tables.size() > 1 ? source.extension<BulkDescriber>() : nullptr;
  if (bulk != nullptr) known_ = unless_refused([&] { return bulk->describe_all(tables); });
}

std::optional<Discovered> Descriptions::of(const SourceTable& table) const {
  const auto found = known_.find(table.id);
  return found != known_.end() ? found->second : source_->describe(table);
}

SinkTableStates::SinkTableStates(Sink& sink, std::span<const TableName> tables) : sink_{&sink} {
  auto* bulk = tables.size() > 1 ? sink.extension<BulkInspector>() : nullptr;
  if (bulk == nullptr) return;
  for (const auto group : tables | std::views::chunk(group_size))
    known_.merge(unless_refused([&] { return bulk->inspect_all(group); }));
}

SinkTableState SinkTableStates::of(const TableName& table) const {
  const auto state = known(table);
  return state ? *state : sink_->as<StoredTables>().inspect(table);
}

std::optional<SinkTableState> SinkTableStates::known(const TableName& table) const {
  const auto found = known_.find(table);
  return found != known_.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace logwake
