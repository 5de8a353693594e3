#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/error.h"
#include "encoders/table/document_id.h"
#include "encoders/table/row_writer.h"
#include "encoders/table/table_encoder.h"
#include "formats/bson/builder.h"
#include "formats/bson/json.h"
#include "formats/bson/to_cell.h"
#include "formats/sink_names.h"
#include "formats/text.h"
#include "rows/documents/shard_key.h"

namespace logwake {
namespace {

constexpr std::size_t max_fields = 400;
constexpr std::size_t changelog_columns = 8;

bson::Document document_of(const Change& change) {
  return change.after ? bson::Document{*change.after} : bson::Document{};
}

// The first pass finds the columns' types; the second fills them.
class Flattener {
 public:
  Flattener(TableMapping& mapping, const SinkLimits& limits, ConvertFor purpose)
      : mapping_{mapping}, limits_{limits}, values_{limits, purpose}, ids_{limits} {
    for (std::size_t i = 0; i < mapping.fields.size(); ++i) field_index_[mapping.fields[i].name] = i;
  }

  void learn_types(const Change& change) {
    bool shows_id = false;
    for (const auto& element : document_of(change)) {
      Field* field = find(element.name());
      if (field == nullptr) field = add_field(element.name());
      if (field == nullptr) continue;
      if (is_key(field)) {
        shows_id = true;
        see_key(element, change);
      } else {
        mapping_.see(*field, SeenTypes::in(element));
      }
    }
    // A delete has only its key, and a truncate not even that.
    if (!shows_id && mapping_.has_id() && !change.key.empty())
      see_key(bson::Document{change.key}.first(), change);
  }

  EncodedRows fill(std::span<const Change> changes, std::int64_t sequence) {
    RowWriter rows{mapping_, limits_};
    for (const auto& change : changes) {
      if (mapping_.has_id() && !change.key.empty()) put_key(rows, change.key);
      if (mapping_.changelog) put_change(rows, change, sequence++);
      put_fields(rows, document_of(change));
      rows.end_row();
    }
    return rows.finish();
  }

 private:
  bool is_key(const Field* field) const { return field == mapping_.fields.data() && mapping_.has_id(); }

  void see_key(const bson::Element& id, const Change& change) {
    mapping_.see(mapping_.fields.front(), ids_.seen_in(id, bson::Document{change.key}.first()));
    mapping_.see_id_type(id_type(id), limits_);
  }

  Field* find(std::string_view name) {
    // Documents mostly have their fields in the same order.
    if (next_field_ >= mapping_.fields.size()) next_field_ = 0;
    if (mapping_.fields.empty() || mapping_.fields[next_field_].name != name) {
      const auto found = field_index_.find(name);
      if (found == field_index_.end()) return nullptr;
      next_field_ = found->second;
    }
    return &mapping_.fields[next_field_++];
  }

  // Null if the field has to go to `_extra`.
  Field* add_field(std::string_view name) {
    if (mapping_.fields.size() >= max_fields && !mapping_.options.types.contains(std::string{name}))
      return nullptr;
    if (!text::is_clean(name)) return nullptr;
    field_index_[name] = mapping_.fields.size();
    return &mapping_.add_field(name, limits_);
  }

  void put_key(RowWriter& rows, std::string_view whole_key) {
    const auto key = bson::Document{whole_key}.first();
    Field& field = mapping_.fields.front();
    const auto converted = ids_.convert(key, rows.type(field));
    if (!converted) {
      throw Error{Remedy::intervene,
                  fmt::format("the _id {} does not fit {}, the type pinned for the key of {}",
                              bson::exact_json(key), rows.type(field).name(), mapping_.schema.table.text()),
                  "set types: {_id: text}"};
    }
    put(rows, field, key, *converted);
    if (mapping_.id_type_column) rows.set(*mapping_.id_type_column, std::string_view{id_type(key)});
    if (mapping_.key_paths_column)
      rows.set(*mapping_.key_paths_column, std::string_view{shard_key_text(whole_key)});
  }

  void put_fields(RowWriter& rows, bson::Document document) {
    std::size_t row_bytes = mapping_.changelog ? changelog_columns * limits_.inline_bytes : 0;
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
      row_bytes =
          bytes_with(row_bytes, converted.cell, type.kind) + (converted.exact ? 0 : limits_.inline_bytes);
      put(rows, *field, element, converted);
    }
    if (!extra_.view().empty()) put_document(rows, extra_column, extra_.view());
  }

  ConvertedCell convert(const Field& field, Type type, const bson::Element& value) {
    // A date out of range is NULL for good if it comes while the column holds instants. So that the order of
    // documents does not matter, it is NULL in any column.
    if (value.type() == BSON_TYPE_DATE_TIME && !values_.in_range(value.milliseconds()) &&
        !mapping_.options.types.contains(field.name)) {
      return {.exact = false};
    }
    return values_.convert(value, type);
  }

  void put_change(RowWriter& rows, const Change& change, std::int64_t sequence) {
    rows.set_change(change, sequence);
    if (change.before) put_document(rows, meta::before, bson::Document{*change.before});
    if (change.update_description)
      put_document(rows, meta::patch, bson::Document{*change.update_description});
    if (change.lacks_after()) rows.set(rows.own(meta::missing, Kind::text).column, std::string_view{"after"});
  }

  void put_document(RowWriter& rows, std::string_view name, bson::Document document) {
    const bson::Builder wrapped{name, document};
    const auto value = wrapped.view().first();
    put(rows, rows.own(name, Kind::json), value, values_.convert(value, {Kind::json}));
  }

  static void put(RowWriter& rows, Field& field, const bson::Element& value, const ConvertedCell& converted) {
    rows.set(field.column, converted.cell);
    if (!converted.exact) rows.set_raw(field, bson::exact_json(value));
  }

  // How full the row is once it holds this cell too.
  std::size_t bytes_with(std::size_t row_bytes, const Cell& cell, Kind kind) const {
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

  TableMapping& mapping_;
  const SinkLimits& limits_;
  CellConverter values_;
  IdConverter ids_;
  absl::flat_hash_map<std::string, std::size_t> field_index_;
  std::size_t next_field_ = 0;

  bson::Builder extra_;
};

std::size_t index_among(int id, std::span<const Column> columns) {
  return static_cast<std::size_t>(std::ranges::find(columns, id, &Column::id) - columns.begin());
}

std::string_view text_in(const Cell& cell) {
  return std::holds_alternative<std::string_view>(cell) ? std::get<std::string_view>(cell) : "";
}

// `cells` are by the id of their column.
std::optional<std::string> id_key_of(const TableMapping& mapping, const std::map<int, Cell>& cells) {
  const Field& id = mapping.fields.front();
  if (const auto json = id.raw ? text_in(cells.at(*id.raw)) : ""; !json.empty()) return key_of_json(json);
  if (cells.at(id.column) == Cell{}) return std::nullopt;
  const auto type =
      mapping.id_type_column ? text_in(cells.at(*mapping.id_type_column)) : mapping.first_id_type;
  return key_of_cell(cells.at(id.column), mapping.schema.find(id.column)->type, type);
}

class DocumentEncoder final : public TableEncoder {
 public:
  using TableEncoder::TableEncoder;

  Rows from_source_keys(std::span<const std::string_view> keys) const override {
    const TableMapping& table = mapping();
    const auto columns = table.id_columns();
    RowsBuilder rows;
    IdConverter ids{encoding().limits()};
    for (const auto bytes : keys) {
      const auto key = bson::Document{bytes}.first();
      const auto type = id_type(key);
      if (!table.id_type_column && type != table.first_id_type) continue;
      const auto converted = ids.convert(key, columns.front().type);
      if (!converted) continue;
      rows.set(0, converted->cell);
      if (table.id_type_column) rows.set(index_among(*table.id_type_column, columns), std::string_view{type});
      if (table.key_paths_column)
        rows.set(index_among(*table.key_paths_column, columns), std::string_view{shard_key_text(bytes)});
      rows.end_row();
    }
    return rows.finish();
  }

  std::optional<std::string> source_key(std::string_view digest_key) const override {
    if (digest_key.starts_with(RowDigest::foreign)) return std::nullopt;
    const TableMapping& table = mapping();
    std::map<int, Cell> cells;
    for (const auto& column : table.identifying_columns()) cells[column.id] = tuple::take_cell(digest_key);
    auto id = id_key_of(table, cells);
    if (!id || !table.key_paths_column) return id;
    return with_shard_key(*id, text_in(cells.at(*table.key_paths_column)));
  }

  // No row may be so wide, even once it is patched, that some of its fields belong in `_extra`.
  bool takes_patches() const override {
    const SinkLimits& limits = encoding().limits();
    const auto widest_field = (2 * limits.inline_bytes) + sizeof(std::int64_t);
    const auto fields = mapping().fields.size() + Patch::most_fields;
    return mapping().own.empty() && fields < max_fields && fields * widest_field < limits.row_bytes;
  }

 protected:
  void find_set_fields(const Patch& patch, std::vector<bool>& is_set) const override {
    for (std::size_t index = 0; const auto& field : mapping().fields)
      is_set[index++] = std::ranges::contains(patch.fields, field.name);
  }

  EncodedRows write_rows(TableMapping& grown, std::span<const Change> changes, std::int64_t first_sequence,
                         ConvertFor purpose) const override {
    Flattener flattener{grown, encoding().limits(), purpose};
    for (const auto& change : changes) flattener.learn_types(change);
    return flattener.fill(changes, first_sequence);
  }
};

}  // namespace

std::unique_ptr<const Encoder> document_encoder(const Encoding& encoding, TableMapping mapping) {
  return std::make_unique<const DocumentEncoder>(encoding, std::move(mapping));
}

}  // namespace logwake
