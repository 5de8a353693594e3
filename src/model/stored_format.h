#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/stored_json.h"
#include "model/progress.h"
#include "model/selection.h"
#include "model/source_schema.h"

// How the model's types are written in format 1 of the stored progress.
namespace logwake {

inline void to_json(nlohmann::json& out, const Type& type) { out = type.name(); }
inline void from_json(const nlohmann::json& in, Type& type) {
  const auto parsed = Type::parse(in.get<std::string>());
  if (!parsed) throw std::invalid_argument{"unknown type " + in.dump()};
  type = *parsed;
}

inline void to_json(nlohmann::json& out, const Pattern& pattern) { out = pattern.text(); }
inline void from_json(const nlohmann::json& in, Pattern& pattern) {
  pattern = Pattern{in.get<std::string>()};
}

// A transform is stored as its place in this list.
inline constexpr std::array stored_transforms{Transform::identity, Transform::year, Transform::month,
                                              Transform::day,      Transform::hour, Transform::bucket,
                                              Transform::truncate};

inline void to_json(nlohmann::json& out, Transform transform) {
  out = std::ranges::find(stored_transforms, transform) - stored_transforms.begin();
}
inline void from_json(const nlohmann::json& in, Transform& transform) {
  transform = stored_transforms.at(in.get<std::size_t>());
}

namespace stored {

template <>
inline constexpr std::tuple members<TableName>{
    Required{"space", &TableName::space},
    Required{"name", &TableName::name},
};

template <>
inline constexpr std::tuple members<SourceTable>{
    Required{"name", &SourceTable::name},
    Required{"id", &SourceTable::id},
    Optional{"keyless", &SourceTable::keyless},
    Optional{"shard_key", &SourceTable::key_paths},
};

template <>
inline constexpr std::tuple members<NativeQuery>{
    Required{"filters", &NativeQuery::filters},
    Required{"projections", &NativeQuery::projections},
};

template <>
inline constexpr std::tuple members<Origin>{
    Required{"system", &Origin::system},
    Required{"declared", &Origin::declared},
};

template <>
inline constexpr std::tuple members<CopyStart>{
    Required{"position", &CopyStart::position},
    Required{"view", &CopyStart::view},
};

template <>
inline constexpr std::tuple members<Declaration>{
    Required{"type", &Declaration::type},
    Required{"labels", &Declaration::labels},
    Required{"required", &Declaration::required},
    Required{"preset", &Declaration::default_value},
    Required{"has_computed_preset", &Declaration::has_computed_default},
};

template <>
inline constexpr std::tuple members<Column>{
    Required{"id", &Column::id},
    Required{"name", &Column::name},
    Required{"type", &Column::type},
    Required{"key", &Column::key},
    Optional{"initial", &Column::initial},
    Optional{"origin", &Column::origin},
    Optional{"declaration", &Column::declaration},
};

template <>
inline constexpr std::tuple members<SourceSchema>{
    Required{"columns", &SourceSchema::columns},
    Required{"key", &SourceSchema::key},
    Required{"unique", &SourceSchema::unique},
    Required{"identity", &SourceSchema::replica_identity},
    Required{"computed", &SourceSchema::computed},
    Required{"unwanted", &SourceSchema::unwanted},
    Optional{"tested", &SourceSchema::tested},
    Required{"parts", &SourceSchema::parts},
    Required{"fingerprint", &SourceSchema::fingerprint},
    Optional{"goes_by_names", &SourceSchema::has_no_ids},
    Optional{"has_unclean_text", &SourceSchema::has_unclean_text},
    Optional{"ancestors", &SourceSchema::ancestors},
    Optional{"withheld", &SourceSchema::excluded_by_ancestor},
    Optional{"symbols", &SourceSchema::symbols},
};

template <>
inline constexpr std::tuple members<PartitionTerm>{
    Required{"column", &PartitionTerm::column},
    Required{"transform", &PartitionTerm::transform},
    Required{"size", &PartitionTerm::size},
};

template <>
inline constexpr std::tuple members<SinkSchema>{
    Required{"table", &SinkSchema::table},
    Required{"columns", &SinkSchema::columns},
    Required{"key_order", &SinkSchema::key_order},
    Required{"partition_by", &SinkSchema::partition_by},
};

template <>
inline constexpr std::tuple members<ColumnOptions>{
    Required{"columns", &ColumnOptions::columns}, Required{"exclude", &ColumnOptions::exclude},
    Required{"types", &ColumnOptions::types},     Optional{"key", &ColumnOptions::key},
    Optional{"where", &ColumnOptions::where},     Optional{"native", &ColumnOptions::native},
};

template <>
inline constexpr std::tuple members<TableRule>{
    Required{"pattern", &TableRule::pattern},
    Required{"as", &TableRule::as},
    Required{"options", &TableRule::options},
    Required{"partition_by", &TableRule::partition_by},
};

template <>
inline constexpr std::tuple members<Selection>{
    Required{"patterns", &Selection::patterns},
    Required{"exclusions", &Selection::excluded_tables},
    Required{"rules", &Selection::rules},
    Required{"space", &Selection::space},
};

}  // namespace stored
}  // namespace logwake
