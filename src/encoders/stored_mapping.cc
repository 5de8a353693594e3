#include "encoders/stored_mapping.h"

#include "model/stored_format.h"

template <>
struct nlohmann::adl_serializer<logwake::SeenTypes> {
  static void to_json(json& out, const logwake::SeenTypes& seen) { out = seen.bits; }
  static void from_json(const json& in, logwake::SeenTypes& seen) { in.get_to(seen.bits); }
};

namespace logwake {
namespace stored {

template <>
inline constexpr std::tuple members<Field>{
    Required{"name", &Field::name}, Required{"seen", &Field::seen},     Required{"column", &Field::column},
    Required{"raw", &Field::raw},   Required{"source", &Field::source},
};

template <>
inline constexpr std::tuple members<TableMapping>{
    Required{"schema", &TableMapping::schema},
    Required{"options", &TableMapping::options},
    Required{"fields", &TableMapping::fields},
    Required{"own", &TableMapping::own},
    Required{"spare", &TableMapping::spare},
    Required{"excluded", &TableMapping::excluded},
    Required{"first_id_type", &TableMapping::first_id_type},
    Required{"id_type_column", &TableMapping::id_type_column},
    Required{"last_column_id", &TableMapping::last_column_id},
    Required{"used", &TableMapping::used},
};

}  // namespace stored

namespace {

void require_agreement(const TableMapping& mapping) {
  const auto has_columns = [&](const Field& field) {
    return mapping.schema.find(field.column) != nullptr &&
           mapping.schema.find(field.raw.value_or(field.column)) != nullptr;
  };
  const bool needs_id = mapping.encoding.empty() && !mapping.source_schema && !mapping.keyless;
  if ((needs_id && mapping.fields.empty()) || !std::ranges::all_of(mapping.fields, has_columns) ||
      !std::ranges::all_of(mapping.own, has_columns) ||
      (mapping.key_paths_column && mapping.schema.find(*mapping.key_paths_column) == nullptr)) {
    throw std::invalid_argument{"its fields and columns disagree"};
  }
}

}  // namespace

// The member "form" has a flag for each of the encoding's tags, and three more.
void store_mapping(nlohmann::json& entry, const TableMapping& mapping) {
  entry["layout"] = mapping;
  auto& form = entry["layout"]["form"] = {{"changelog", mapping.changelog},
                                          {"keyless", mapping.keyless},
                                          {"tuples", mapping.source_schema != nullptr}};
  for (const auto& tag : mapping.encoding) form[tag] = true;
  entry["shard_key"] = mapping.key_paths;
  entry["shard_key_column"] = mapping.key_paths_column;
  if (mapping.source_schema) entry["definition"] = *mapping.source_schema;
}

TableMapping load_mapping(const nlohmann::json& entry) {
  auto mapping = entry.at("layout").get<TableMapping>();
  auto& tags = mapping.encoding;
  for (const auto& [name, flag] : entry.at("layout").at("form").items()) {
    if (flag.get<bool>()) tags.insert(name);
  }
  mapping.changelog = tags.erase("changelog") > 0;
  mapping.keyless = tags.erase("keyless") > 0;
  if (tags.erase("tuples") > 0)
    mapping.source_schema = std::make_shared<const SourceSchema>(entry.at("definition").get<SourceSchema>());
  mapping.write_mode = write_mode_of(tags, mapping.changelog);
  mapping.key_paths = entry.value("shard_key", std::vector<std::string>{});
  mapping.key_paths_column = entry.value("shard_key_column", nlohmann::json{}).get<std::optional<int>>();
  require_agreement(mapping);
  return mapping;
}

}  // namespace logwake
