#pragma once

#include <optional>
#include <string>

#include "connectors/iceberg/sink/edit_builders.h"
#include "model/sink.h"

namespace logwake::iceberg {

struct PipelineIdentity {
  std::string name;
  std::string id;  // Empty if the pipeline has never run.
};

// Why the pipeline may not start to write this table.
std::optional<Error> ownership_error(Catalog& catalog, const Table& table, const PipelineIdentity& pipeline,
                                     bool adopts);

// Whether Logwake is known to have made this column.
bool is_own_column(const Metadata& table, const Field& field);

// Gives the table these columns, whichever of the pipeline's it has now.
void set_own_columns(EditBuilder& builder, const SinkSchema& schema);

// The two halves of `TableClaimer::claim`. A table is created or marked before the commit, because only then
// does a catalog say where its files go.
void create_tables(Catalog& catalog, EditBuilders& builders, const PipelineIdentity& pipeline,
                   std::span<const SinkSchema> schemas, int format);
std::optional<std::vector<Column>> adopt_table(Catalog& catalog, EditBuilders& builders,
                                               const PipelineIdentity& pipeline, const TableName& name,
                                               std::span<const Column> known);

}  // namespace logwake::iceberg
