#include "formats/bson/sorts.h"

#include <array>

namespace logwake::bson {
namespace {

struct TypeEntry {
  bson_type_t type;
  std::string_view name;
  Sorts sort;
};

constexpr auto type_entries = std::to_array<TypeEntry>({
    {BSON_TYPE_INT32, "int", sorts::int32},
    {BSON_TYPE_INT64, "long", sorts::int64},
    {BSON_TYPE_DOUBLE, "double", sorts::real},
    {BSON_TYPE_DECIMAL128, "decimal", sorts::decimal},
    {BSON_TYPE_UTF8, "string", sorts::string},
    {BSON_TYPE_OID, "objectId", sorts::object_id},
    {BSON_TYPE_BOOL, "bool", sorts::boolean},
    {BSON_TYPE_DATE_TIME, "date", sorts::date},
    {BSON_TYPE_BINARY, "binData", sorts::binary},
    {BSON_TYPE_DOCUMENT, "object", sorts::document},
    {BSON_TYPE_ARRAY, "array", sorts::array},
    {BSON_TYPE_TIMESTAMP, "timestamp", sorts::other},
    {BSON_TYPE_REGEX, "regex", sorts::other},
    {BSON_TYPE_SYMBOL, "symbol", sorts::symbol},
    {BSON_TYPE_CODE, "javascript", sorts::other},
    {BSON_TYPE_CODEWSCOPE, "javascriptWithScope", sorts::other},
    {BSON_TYPE_DBPOINTER, "dbPointer", sorts::other},
    {BSON_TYPE_UNDEFINED, "undefined", sorts::other},
    {BSON_TYPE_MINKEY, "minKey", sorts::other},
    {BSON_TYPE_MAXKEY, "maxKey", sorts::other},
});

constexpr auto sorts_by_type = [] {
  std::array<Sorts, 256> table{};
  for (const auto& entry : type_entries) table[entry.type] = entry.sort;
  return table;
}();

}  // namespace

Sorts sort_of(const Element& value) { return sorts_by_type[value.type()]; }

std::vector<std::string_view> type_names(Sorts sorts) {
  std::vector<std::string_view> names;
  for (const auto& entry : type_entries) {
    if ((entry.sort & sorts) != 0) names.push_back(entry.name);
  }
  return names;
}

}  // namespace logwake::bson
