#include "connectors/iceberg/sink/ownership.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/run_jobs.h"
#include "connectors/iceberg/catalog/metadata_change.h"
#include "connectors/iceberg/table/schema_evolution.h"
#include "connectors/kit/ownership_errors.h"

namespace logwake::iceberg {
namespace {

constexpr auto elsewhere = "write elsewhere with as: or sink.namespace";

Error holds_rows(const TableName& table) {
  return not_adopted(table.text(), "rows", table.text(), fmt::format("drop it, or {}", elsewhere));
}

Entries owner_properties(const PipelineIdentity& pipeline, const TableName& table) {
  return {{name_property, table.text()},
          {pipeline_property, pipeline.name},
          {pipeline_id_property, pipeline.id},
          {commit_property, "0"},
          {sequence_property, "0"}};
}

void take_ownership(Catalog& catalog, const Table& table, const PipelineIdentity& pipeline, bool adopts) {
  if (table.metadata->property(pipeline_id_property) == pipeline.id) return;
  if (const auto problem = ownership_error(catalog, table, pipeline, adopts)) throw Error{*problem};
  MetadataChange change{*table.metadata};
  change.set_properties({std::from_range, owner_properties(pipeline, table.name)});
  if (!catalog.commit(table, change))
    throw Error{Remedy::retry, table.name.text() + " has changed in the catalog"};
}

// The wanted columns that the table has, and those that `is_also` picks. A column whose stored type differs
// from the wanted one is given the stored type.
SinkSchema as_found(const TableName& name, const TableLayout& layout, std::span<const Column> wanted,
                    const auto& is_also) {
  SinkSchema found{.table = name};
  for (const auto& field : writable(layout.schema)) {
    const auto namesake = std::ranges::find(wanted, field.name, &Column::name);
    const bool is_wanted = namesake != wanted.end();
    if (!is_wanted && !is_also(field)) continue;
    Column column = is_wanted && iceberg_type(namesake->type) == field.type
                        ? *namesake
                        : Column{.name = field.name, .type = field.type};
    column.id = is_wanted ? namesake->id : -field.id;
    column.key = std::ranges::contains(layout.schema.identifiers, field.id);
    found.columns.push_back(std::move(column));
  }
  return found;
}

Type for_documents(Type type) {
  switch (type.kind) {
    case Kind::int32: return {Kind::int64};
    case Kind::float32: return {Kind::float64};
    case Kind::decimal: return {Kind::numeric};
    case Kind::date:
    case Kind::time:
    case Kind::timestamp:
    case Kind::list: return {Kind::text};
    default: return type;
  }
}

}  // namespace

std::optional<Error> ownership_error(Catalog& catalog, const Table& table, const PipelineIdentity& pipeline,
                                     bool adopts) {
  if (table.name.space == Journal::name_for("").space || Journal::is_journal(*table.metadata))
    return Error{Remedy::intervene, table.name.text() + " is where a pipeline keeps its progress",
                 "set sink.namespace"};
  const auto owner_id = table.metadata->property(pipeline_id_property);
  if (!owner_id.empty() && owner_id == pipeline.id) return std::nullopt;
  const auto owner = table.metadata->property(pipeline_property);
  if (const auto journal = owner.empty() ? std::nullopt : Journal::load(catalog, owner);
      journal && journal->id() == owner_id)
    return owned_elsewhere(table.name.text(), owner, elsewhere);
  if (!adopts && TableContents{table, nullptr}.live_rows() > 0) return holds_rows(table.name);
  return std::nullopt;
}

bool is_own_column(const Metadata& table, const Field& field) {
  const auto names = nlohmann::json::parse(table.property(columns_property), nullptr, false);
  if (names.is_array() && std::ranges::contains(names, nlohmann::json(field.name))) return true;
  const bool was_made_here = std::ranges::includes(table.properties, table_defaults());
  return was_made_here && table.schemas.contains(0) && find(table.schemas.at(0).fields, field.id) != nullptr;
}

void set_own_columns(EditBuilder& builder, const SinkSchema& schema) {
  const auto is_own = [&](const Field& field) { return is_own_column(builder.base(), field); };
  builder.alter(as_found(schema.table, builder.layout(), schema.columns, is_own), schema);
}

namespace {

void create_table(Catalog& catalog, EditBuilders& builders, const PipelineIdentity& pipeline,
                  const SinkSchema& schema, int format) {
  if (const auto table = catalog.load(schema.table, SnapshotScope::refs)) {
    take_ownership(catalog, *table, pipeline, false);
  } else {
    auto properties = table_defaults();
    properties.insert_range(owner_properties(pipeline, schema.table));
    const SinkSchema unpartitioned{.table = schema.table, .columns = schema.columns};
    const TableSchema first{evolve({}, {}, {}, unpartitioned).layout.schema.fields};
    catalog.create(schema.table, first, format, properties);
  }
  builders.open(schema.table);  // `with` would do that under its lock.
  builders.with(schema.table, [&](EditBuilder& builder) {
    if (builder.has_rows()) {
      throw builders.was_missing(schema.table)
          ? Error{Remedy::retry, schema.table.text() + " is back in the catalog"}
          : holds_rows(schema.table);
    }
    builders.open(schema.table)->clear_needs_resync();
    builder.truncate();
    set_own_columns(builder, schema);
  });
}

}  // namespace

// Names that a catalog may take for the same come one after another, so that the later gets its alias.
void create_tables(Catalog& catalog, EditBuilders& builders, const PipelineIdentity& pipeline,
                   std::span<const SinkSchema> schemas, int format) {
  std::map<std::string, std::vector<const SinkSchema*>> alike;
  for (const auto& schema : schemas) alike[absl::AsciiStrToLower(schema.table.text())].push_back(&schema);
  const std::vector groups{std::from_range, alike | std::views::values};
  run_jobs(groups.size(), parallel_requests, {}, [&](std::size_t index, const auto& /*stop*/) {
    for (const auto* schema : groups[index])
      for_table(schema->table, [&] { create_table(catalog, builders, pipeline, *schema, format); });
  });
}

std::optional<std::vector<Column>> adopt_table(Catalog& catalog, EditBuilders& builders,
                                               const PipelineIdentity& pipeline, const TableName& name,
                                               std::span<const Column> known) {
  const auto table = catalog.load(name, SnapshotScope::refs);
  if (!table || TableContents{*table, nullptr}.live_rows() == 0) return std::nullopt;
  take_ownership(catalog, *table, pipeline, true);
  SinkSchema adopted;
  builders.with(name, [&](EditBuilder& builder) {
    builders.open(name)->clear_needs_resync();
    const SinkSchema found = adopted =
        as_found(name, builder.layout(), known, [&](const Field& /*field*/) { return known.empty(); });
    if (!known.empty()) return;
    for (auto& column : adopted.columns) column.type = for_documents(column.type);
    builder.alter(found, adopted);
  });
  return adopted.columns;
}

}  // namespace logwake::iceberg
