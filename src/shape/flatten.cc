#include "shape/flatten.h"

#include <algorithm>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "core/error.h"
#include "formats/bson/builder.h"
#include "formats/bson/json.h"
#include "formats/text.h"
#include "shape/convert.h"
#include "shape/filler.h"
#include "shape/id.h"
#include "shape/names.h"
#include "shape/shard_key.h"

namespace logwake {
namespace {

constexpr std::size_t max_fields = 400;
constexpr std::size_t changelog_columns = 8;

bson::Document document_of(const Change& change) {
  return change.document ? bson::Document{*change.document} : bson::Document{};
}

// The first pass settles the columns' types; the second fills them.
class Flattener {
 public:
  Flattener(Layout& layout, const Limits& limits, Purpose purpose)
      : layout_{layout}, limits_{limits}, values_{limits, purpose}, ids_{limits} {
    for (std::size_t i = 0; i < layout.fields.size(); ++i) field_index_[layout.fields[i].name] = i;
  }

  void survey(const Change& change) {
    bool shows_id = false;
    for (const auto& element : document_of(change)) {
      Field* field = find(element.name());
      if (field == nullptr) field = admit(element.name());
      if (field == nullptr) continue;
      if (is_key(field)) {
        shows_id = true;
        see_key(element, change);
      } else {
        layout_.see(*field, Seen::in(element));
      }
    }
    // A delete has only its key, and a truncate not even that.
    if (!shows_id && layout_.has_id() && !change.key.empty())
      see_key(bson::Document{change.key}.first(), change);
  }

  Shaped fill(std::span<const Change> changes, std::int64_t sequence) {
    Filler rows{layout_, limits_};
    for (const auto& change : changes) {
      if (layout_.has_id() && !change.key.empty()) put_key(rows, change.key);
      if (layout_.form.changelog) put_change(rows, change, sequence++);
      put_fields(rows, document_of(change));
      rows.end_row();
    }
    return rows.finish();
  }

 private:
  bool is_key(const Field* field) const { return field == layout_.fields.data() && layout_.has_id(); }

  void see_key(const bson::Element& id, const Change& change) {
    layout_.see(layout_.fields.front(), ids_.seen_in(id, bson::Document{change.key}.first()));
    layout_.see_id_type(id_type(id), limits_);
  }

  Field* find(std::string_view name) {
    // Documents mostly have their fields in the same order.
    if (next_field_ >= layout_.fields.size()) next_field_ = 0;
    if (layout_.fields.empty() || layout_.fields[next_field_].name != name) {
      const auto found = field_index_.find(name);
      if (found == field_index_.end()) return nullptr;
      next_field_ = found->second;
    }
    return &layout_.fields[next_field_++];
  }

  // Null if the field has to go to `_extra`.
  Field* admit(std::string_view name) {
    if (layout_.fields.size() >= max_fields && !layout_.options.types.contains(std::string{name}))
      return nullptr;
    if (!text::is_clean(name)) return nullptr;
    field_index_[name] = layout_.fields.size();
    return &layout_.add_field(name, limits_);
  }

  void put_key(Filler& rows, std::string_view whole_key) {
    const auto key = bson::Document{whole_key}.first();
    Field& field = layout_.fields.front();
    const auto converted = ids_.convert(key, rows.type(field));
    if (!converted) {
      throw Error{Remedy::intervene,
                  fmt::format("the _id {} does not fit {}, the type pinned for the key of {}",
                              exact_json(key), rows.type(field).name(), layout_.schema.table.text()),
                  "set types: {_id: text}"};
    }
    put(rows, field, key, *converted);
    if (layout_.id_type_column) rows.set(*layout_.id_type_column, std::string_view{id_type(key)});
    if (layout_.shard_key_column)
      rows.set(*layout_.shard_key_column, std::string_view{spell_shard_key(whole_key)});
  }

  void put_fields(Filler& rows, bson::Document document) {
    std::size_t row_bytes = layout_.form.changelog ? changelog_columns * limits_.inline_bytes : 0;
    extra_.clear();
    for (const auto& element : document) {
      Field* field = find(element.name());
      if (is_key(field)) continue;
      // A name can occur twice in a document, and a row can fill up before its columns do.
      if (field == nullptr || rows.is_set(*field) || row_bytes >= limits_.row_bytes) {
        extra_.add(element.name(), element);
        continue;
      }
      const Type type = rows.type(*field);
      const auto converted = convert(*field, type, element);
      row_bytes = after(row_bytes, converted.cell, type.kind) + (converted.exact ? 0 : limits_.inline_bytes);
      put(rows, *field, element, converted);
    }
    if (!extra_.view().empty()) put_document(rows, extra_column, extra_.view());
  }

  Converted convert(const Field& field, Type type, const bson::Element& value) {
    // Had it come while the column held instants, it would be NULL there for good. So it is always.
    if (value.type() == BSON_TYPE_DATE_TIME && !values_.in_range(value.milliseconds()) &&
        !layout_.options.types.contains(field.name)) {
      return {.exact = false};
    }
    return values_.convert(value, type);
  }

  void put_change(Filler& rows, const Change& change, std::int64_t sequence) {
    rows.set_change(change, sequence);
    if (change.before) put_document(rows, meta::before, bson::Document{*change.before});
    if (change.patch) put_document(rows, meta::patch, bson::Document{*change.patch});
    if (change.lacks_document())
      rows.set(rows.own(meta::missing, Kind::text).column, std::string_view{"after"});
  }

  void put_document(Filler& rows, std::string_view name, bson::Document document) {
    const bson::Builder wrapped{name, document};
    const auto value = wrapped.view().first();
    put(rows, rows.own(name, Kind::json), value, values_.convert(value, {Kind::json}));
  }

  static void put(Filler& rows, Field& field, const bson::Element& value, const Converted& converted) {
    rows.set(field.column, converted.cell);
    if (!converted.exact) rows.set_raw(field, exact_json(value));
  }

  // How full the row is once it holds this cell too.
  std::size_t after(std::size_t row_bytes, const Cell& cell, Kind kind) const {
    constexpr std::size_t word = sizeof(std::int64_t);
    if (std::holds_alternative<std::monostate>(cell)) return row_bytes;
    const auto* text = std::get_if<std::string_view>(&cell);
    if (text == nullptr) return ((row_bytes + word - 1) / word * word) + word;
    // JSON and numerics have a binary form, which may be longer or shorter than their text.
    const bool is_binary = kind == Kind::json || kind == Kind::numeric || kind == Kind::decimal;
    if (is_binary && text->size() < limits_.inline_bytes * 2) {
      return row_bytes + std::min(limits_.inline_bytes, (text->size() * 4) + word);
    }
    return row_bytes + (text->size() < limits_.inline_bytes ? text->size() + 1 : limits_.pointer_bytes);
  }

  static std::string exact_json(const bson::Element& value) {
    std::string json;
    append_json(json, value, bson::JsonStyle::exact);
    return json;
  }

  Layout& layout_;
  const Limits& limits_;
  Converter values_;
  IdConverter ids_;
  absl::flat_hash_map<std::string, std::size_t> field_index_;
  std::size_t next_field_ = 0;

  bson::Builder extra_;
};

}  // namespace

Shaped flatten(Layout& layout, std::span<const Change> changes, const Limits& limits,
               std::int64_t first_sequence, Purpose purpose) {
  Flattener flattener{layout, limits, purpose};
  for (const auto& change : changes) flattener.survey(change);
  return flattener.fill(changes, first_sequence);
}

}  // namespace logwake
