#include "encoders/testing/samples.h"

#include <limits>

#include "formats/bson/builder.h"
#include "formats/bson/key.h"
#include "model/tuple.h"

namespace logwake::testing {
namespace {

using namespace std::literals;
using Row = std::vector<tuple::MaybeCell>;

void add(Sample& sample, Change change) {
  change.position = "7";
  change.time = sample_time;
  sample.changes.push_back(change);
}

void fill_documents(Sample& sample) {
  const auto document = [&](std::string_view json) -> std::string_view {
    return sample.bytes.emplace_back(bson::Builder::from_json(json).value_or(bson::Builder{}).view().bytes());
  };
  const auto key = [&](std::string_view json) -> std::string_view {
    return sample.bytes.emplace_back(bson::id_key_of(document(json)));
  };
  sample.name = "documents";
  sample.options = {.exclude = {"secret"}, .types = {{"age", {Kind::int32}}}};
  add(sample, {.op = Op::copy, .key = key(R"({"_id": 1})"), .after = document(R"({
    "_id": 1, "age": 30, "price": {"$numberDecimal": "9.50"}, "at": {"$date": "2026-01-05T10:00:00Z"},
    "home": {"floor": 9, "tags": ["a", null]}, "secret": "hidden", "ok": true})")});
  add(sample, {.op = Op::insert, .key = key(R"({"_id": "2"})"), .after = document(R"({
    "_id": "2", "age": "old", "price": {"$numberDouble": "NaN"}, "Ok": {"$numberLong": "9007199254740993"},
    "bytes": {"$binary": {"base64": "AAE=", "subType": "00"}}, "_deleted": "é\n"})")});
  add(sample, {.op = Op::update,
               .key = key(R"({"_id": 3})"),
               .after = document(R"({"_id": 3, "age": 2, "secret": "hidden"})"),
               .before = document(R"({"_id": 3, "age": 1, "secret": "hidden"})"),
               .update_description =
                   document(R"({"updatedFields": {"age": 2, "secret": "hidden"}, "removedFields": [],
                                     "truncatedArrays": []})")});
  add(sample, {.op = Op::remove, .key = key(R"({"_id": 4})")});
  add(sample, {.op = Op::truncate});
}

SourceSchema table_of(const std::string& system, std::initializer_list<std::array<std::string, 3>> columns) {
  SourceSchema schema;
  for (const auto& [name, type, declared] : columns) {
    const int id = static_cast<int>(schema.columns.size()) + 1;
    const bool is_native = system == "postgresql";
    schema.columns.push_back({.id = id,
                              .name = name,
                              .type = Type::parse(type).value_or(Type{}),
                              .origin = {.system = system, .declared = is_native ? declared : ""},
                              .declaration = {.type = is_native ? "" : declared, .required = id == 1}});
    if (name == "secret") schema.unwanted.insert(id);
  }
  return schema;
}

// A row's first cell is its key, if the table has one.
void fill_rows(Sample& sample, const Row& usual, const Row& odd) {
  const bool has_key = sample.schema && !sample.schema->key.empty();
  const auto row = [&](Row slots, std::int64_t id) -> std::string_view {
    slots.front() = id;
    auto& bytes = sample.bytes.emplace_back();
    for (const auto& slot : slots) tuple::append_maybe_cell(bytes, slot);
    return bytes;
  };
  const auto key = [&](std::int64_t id) { return has_key ? row({Cell{}}, id) : ""sv; };
  const Row nulls(usual.size(), Cell{});
  sample.options.exclude = {"secret"};
  add(sample, {.op = Op::copy, .key = key(1), .after = row(usual, 1)});
  add(sample, {.op = Op::insert, .key = key(2), .after = row(odd, 2)});
  if (has_key)
    add(sample, {.op = Op::update, .key = key(3), .after = row(nulls, 3), .before = row(usual, 3)});
  add(sample, {.op = Op::remove, .key = key(4), .before = row(nulls, 4)});
  add(sample, {.op = Op::truncate});
}

void fill_postgres(Sample& sample) {
  sample.name = "a PostgreSQL table";
  auto& table =
      sample.schema.emplace(table_of("postgresql", {{"id", "integer", "integer"},
                                                    {"name", "text", "character varying(20)"},
                                                    {"secret", "text", "text"},
                                                    {"price", "numeric(8,2)", "numeric(8,2)"},
                                                    {"ratio", "double", "double precision"},
                                                    {"day", "date", "date"},
                                                    {"at", "timestamptz", "timestamp with time zone"},
                                                    {"tags", "integer[]", "integer[]"},
                                                    {"doc", "jsonb", "jsonb"},
                                                    {"bytes", "bytea", "bytea"},
                                                    {"ok", "boolean", "boolean"}}));
  table.key = {1};
  fill_rows(sample,
            {Cell{}, "Ada"sv, "hidden"sv, "9.50"sv, 0.5, 20'458L, 1'767'607'200'000'001L, "{1,NULL}"sv,
             R"({"a": 1})"sv, "\0\1"sv, true},
            {Cell{}, "é\n\""sv, "hidden"sv, "NaN"sv, std::numeric_limits<double>::infinity(), "infinity"sv,
             "-infinity"sv, "{{1},{2}}"sv, "null"sv, ""sv, false});
}

void fill_mysql(Sample& sample) {
  sample.name = "a MySQL table";
  auto& table = sample.schema.emplace(table_of("mysql", {{"id", "bigint", "bigint"},
                                                         {"name", "text", "varchar(20)"},
                                                         {"large", "numeric(20,0)", "bigint unsigned"},
                                                         {"at", "timestamp", "datetime(6)"},
                                                         {"doc", "json", "json"}}));
  table.key = {1};
  table.has_no_ids = table.has_unclean_text = true;
  fill_rows(sample, {Cell{}, "Ada"sv, "1"sv, 1'767'607'200'000'001L, "[1]"sv},
            {Cell{}, "a\0b"sv, "18446744073709551615"sv, "0000-00-00 00:00:00"sv, "{}"sv});
}

void fill_keyless(Sample& sample) {
  sample.name = "a table with no key";
  sample.schema = table_of("postgresql", {{"n", "bigint", "bigint"}, {"note", "text", "text"}});
  fill_rows(sample, {Cell{}, "a"sv}, {Cell{}, ""sv});
}

}  // namespace

std::deque<Sample> samples() {
  std::deque<Sample> all;
  for (const auto fill : {fill_documents, fill_postgres, fill_mysql, fill_keyless}) fill(all.emplace_back());
  return all;
}

}  // namespace logwake::testing
