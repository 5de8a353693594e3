#include "formats/messages/table_header.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace logwake {
namespace {

constexpr int description_version = 1;

Column described_column(const nlohmann::json& entry, const std::string& system) {
  const auto type = Type::parse(entry.at(1).get<std::string>());
  if (!type) throw std::invalid_argument{"unknown type"};
  const std::string declared = entry.size() > 2 ? entry.at(2).get<std::string>() : type->name();
  const bool is_postgres = system == "postgresql";
  return {.name = entry.at(0),
          .type = *type,
          .origin = {.system = system, .declared = is_postgres ? declared : ""},
          .declaration = {.type = is_postgres || entry.size() == 2 ? "" : declared}};
}

}  // namespace

void TableHeader::set_columns(const SourceSchema& schema) {
  std::ranges::copy_if(schema.columns, std::back_inserter(columns),
                       [&](const Column& column) { return schema.wants(column.id); });
  for (const int id : schema.key) key.push_back(schema.find(id)->name);
  has_unclean_text = schema.has_unclean_text;
}

SourceSchema TableHeader::schema() const {
  SourceSchema made{.columns = columns, .has_no_ids = true, .has_unclean_text = has_unclean_text};
  for (int id = 0; auto& column : made.columns) made.replica_identity.insert(column.id = ++id);
  for (const auto& name : key) {
    const Column* column = made.find(name);
    if (column == nullptr) throw Error{Remedy::intervene, "its key has a column that its rows lack: " + name};
    made.key.push_back(column->id);
  }
  if (!key.empty()) made.unique.emplace_back(std::from_range, made.key);
  return made;
}

// A column is its name and its type, and then how the source declared it, if that adds anything.
std::string TableHeader::text() const {
  nlohmann::json header{{"version", description_version},
                        {"format", debezium ? "debezium" : "json"},
                        {"mode", changelog ? "changelog" : "mirror"}};
  if (schemas) header["schemas"] = true;
  if (has_unclean_text) header["unclean"] = true;
  if (!key.empty()) header["key"] = key;
  if (!shard_key.empty()) header["shard_key"] = shard_key;
  for (const auto& column : columns) {
    if (!column.origin.system.empty()) header["system"] = column.origin.system;
    auto& entry = header["columns"].emplace_back(nlohmann::json::array({column.name, column.type.name()}));
    const auto& declared = column.origin.declared.empty() ? column.declaration.type : column.origin.declared;
    if (!declared.empty() && (declared != column.type.name() || column.origin.declared.empty()))
      entry.push_back(declared);
  }
  return header.dump();
}

TableHeader TableHeader::parse(std::string_view text) {
  try {
    const auto header = nlohmann::json::parse(text);
    if (header.at("version") != description_version) throw std::invalid_argument{"another version"};
    TableHeader parsed{.debezium = header.at("format") == "debezium",
                       .schemas = header.value("schemas", false),
                       .changelog = header.at("mode") == "changelog",
                       .key = header.value("key", std::vector<std::string>{}),
                       .shard_key = header.value("shard_key", std::vector<std::string>{}),
                       .has_unclean_text = header.value("unclean", false)};
    for (const auto& entry : header.value("columns", nlohmann::json::array()))
      parsed.columns.push_back(described_column(entry, header.value("system", "")));
    return parsed;
  } catch (const std::exception&) {
    throw Error{Remedy::intervene, "its header logwake.table is damaged, or from a later version of Logwake"};
  }
}

}  // namespace logwake
