#include "formats/bson/builder.h"

namespace logwake::bson {
namespace {

// libbson takes a null pointer, which an empty view may hold, for a BSON null.
const char* data(std::string_view text) { return text.empty() ? "" : text.data(); }

const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(data(bytes));
}

int length(std::string_view text) { return static_cast<int>(text.size()); }

void call(auto append, bson_t* bson, std::string_view name, auto... arguments) {
  append(bson, data(name), length(name), arguments...);
}

void nest(auto append, bson_t* bson, std::string_view name, Document document) {
  bson_t child;
  bson_init_static(&child, unsigned_data(document.bytes()), document.bytes().size());
  call(append, bson, name, &child);
}

}  // namespace

Builder::Builder(Document document)
    : bson_{bson_new_from_data(unsigned_data(document.bytes()), document.bytes().size())} {}

std::optional<Builder> Builder::from_json(std::string_view json) {
  Builder builder;
  builder.bson_.reset(bson_new_from_json(unsigned_data(json), length(json), nullptr));
  if (!builder.bson_) return std::nullopt;
  return builder;
}

void Builder::clear() {
  bson_reinit(get());
  count_ = 0;
}

void Builder::append(std::string_view name, const Element& value) {
  call(bson_append_iter, get(), name, value.iter());
}

void Builder::append(std::string_view name, Document value) {
  nest(bson_append_document, get(), name, value);
}

void Builder::append(std::string_view name, Array value) {
  nest(bson_append_array, get(), name, value.elements);
}

void Builder::append(std::string_view name, std::string_view value) {
  call(bson_append_utf8, get(), name, data(value), length(value));
}

void Builder::append(std::string_view name, bool value) { call(bson_append_bool, get(), name, value); }

void Builder::append(std::string_view name, std::int32_t value) {
  call(bson_append_int32, get(), name, value);
}

void Builder::append(std::string_view name, std::int64_t value) {
  call(bson_append_int64, get(), name, value);
}

void Builder::append(std::string_view name, double value) { call(bson_append_double, get(), name, value); }

void Builder::append(std::string_view name, const bson_decimal128_t& value) {
  call(bson_append_decimal128, get(), name, &value);
}

void Builder::append(std::string_view name, Binary value) {
  call(bson_append_binary, get(), name, value.subtype, unsigned_data(value.bytes),
       static_cast<std::uint32_t>(value.bytes.size()));
}

void Builder::append(std::string_view name, Timestamp value) {
  call(bson_append_timestamp, get(), name, static_cast<std::uint32_t>(value.value >> 32U),
       static_cast<std::uint32_t>(value.value));
}

void Builder::append(std::string_view name, Date value) {
  call(bson_append_date_time, get(), name, value.milliseconds);
}

void Builder::append(std::string_view name, ObjectId value) {
  bson_oid_t id;
  bson_oid_init_from_data(&id, unsigned_data(value.bytes));
  call(bson_append_oid, get(), name, &id);
}

void Builder::append(std::string_view name, MaxKey /*value*/) { call(bson_append_maxkey, get(), name); }

void Builder::append(std::string_view name, Null /*value*/) { call(bson_append_null, get(), name); }

void Builder::concatenate(Document fields) {
  bson_t more;
  bson_init_static(&more, unsigned_data(fields.bytes()), fields.bytes().size());
  bson_concat(get(), &more);
}

}  // namespace logwake::bson
