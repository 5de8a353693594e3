#pragma once

#include <string>
#include <string_view>

#include "model/sink_limits.h"
#include "model/source_table.h"

// A name stays as it is where the sink can hold it. Otherwise it is shortened and ends in a digest of the
// whole, so the result does not depend on which other names came first.
namespace logwake {

inline constexpr std::string_view id_column = "_id";
inline constexpr std::string_view id_type_column = "_id_type";
inline constexpr std::string_view shard_key_column = "_shard_key";
inline constexpr std::string_view extra_column = "_extra";

TableName sink_table_name(const TableName& table, const SinkLimits& limits);
std::string sink_field_name(std::string_view field, const SinkLimits& limits);
std::string sink_column_name(std::string_view column, const SinkLimits& limits);
std::string raw_column_name(std::string_view column, const SinkLimits& limits);

// Replaces a name that is taken. The result may be taken too.
std::string alternative_name(std::string_view name, const SinkLimits& limits);

}  // namespace logwake
