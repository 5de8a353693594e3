#include <algorithm>

#include "encoders/bson/field_writer.h"
#include "encoders/encoding_list.h"
#include "formats/bson/key.h"
#include "formats/sink_names.h"
#include "formats/stable_hash.h"
#include "model/read_later_columns.h"
#include "model/tuple.h"

namespace logwake {
namespace {

constexpr std::size_t envelope_bytes = 64 << 10;  // Room for the fields that come last.

// In a SQL row NULLs do not count, as documents that are older than a column lack it.
bool counts(const bson::Element& field, const TableMapping& mapping) {
  const bool is_made_up = mapping.keyless && !mapping.changelog && field.name() == id_column;
  return !is_made_up && (!mapping.source_schema || !field.is_null());
}

std::uint64_t digest_of_fields(bson::Document row, const TableMapping& mapping) {
  std::uint64_t sum = 0;
  for (const auto& field : row) sum += counts(field, mapping) ? stable_hash(field.bytes()) : 0;
  return sum;
}

class BsonWriter {
 public:
  BsonWriter(const TableMapping& mapping, const FieldWriter* fields) : mapping_{mapping}, fields_{fields} {}

  void add(const Change& change, std::int64_t sequence) {
    document_.clear();
    if (mapping_.changelog) {
      add_envelope(change, sequence);
    } else if (mapping_.keyless) {
      add_without_key(change.after.value_or(change.before.value_or("")));
    } else if (fields_ != nullptr) {
      fields_->id(document_, change.key);
      raw_values_ += fields_->row(document_, change.after.value_or(""));
    } else {
      put(bson::Document{change.after.value_or("")});
      return;
    }
    put(document_.view());
  }

  EncodedRows finish() { return {.rows = rows_.finish(), .raw_values = raw_values_}; }

 private:
  void put(bson::Document document) {
    id_.clear();
    rows_.set(0, id_.add(id_column, document.at(id_column)).view().bytes());
    rows_.set(1, document.bytes());
    rows_.end_row();
  }

  bson::Builder fields_of(std::string_view row) {
    if (fields_ == nullptr) return bson::Builder{bson::Document{row}};
    bson::Builder fields;
    raw_values_ += fields_->row(fields, row);
    return fields;
  }

  void add_without_key(std::string_view row) {
    bson::Builder fields;
    for (const auto own = fields_of(row); const auto& field : own.view())
      fields.add(field.name() == id_column ? alternative_name(id_column, {}) : field.name(), field);
    bson_oid_t copy;
    bson_oid_init(&copy, nullptr);
    const auto digest = static_cast<std::int64_t>(digest_of_fields(fields.view(), mapping_));
    const bson::ObjectId unique{{reinterpret_cast<const char*>(copy.bytes), sizeof copy.bytes}};
    document_.add(id_column, bson::Builder{"row", digest}.add("copy", unique)).add_all(fields.view());
  }

  void add_envelope(const Change& change, std::int64_t sequence) {
    const char op = static_cast<char>(change.op);
    document_.add(id_column, sequence).add("op", std::string_view{&op, 1});
    if (change.key.empty()) {
      document_.add("key", bson::Null{});
    } else if (bson::Builder key; fields_ != nullptr) {
      fields_->id(key, change.key);
      document_.add("key", key);
    } else {
      document_.add("key", bson::Document{change.key});
    }
    auto missing = fields_ != nullptr ? fields_->missing(change) : bson::Builder{};
    if (change.lacks_after()) missing.push("after");
    change.after ? document_.add("after", fields_of(*change.after)) : document_.add("after", bson::Null{});
    const auto add_if_room = [&](std::string_view name, const bson::Builder& part) {
      const bool fits = document_.view().bytes().size() + part.view().bytes().size() + envelope_bytes <=
                        bson::max_document_bytes;
      fits ? document_.add(name, part) : missing.push(name);
    };
    change.before ? add_if_room("before", fields_of(*change.before))
                  : void(document_.add("before", bson::Null{}));
    if (change.update_description)
      add_if_room("patch", bson::Builder{bson::Document{*change.update_description}});
    if (!missing.view().empty()) document_.add("missing", missing.array());
    if (!change.read_later.empty())
      document_.add("read_later", bson::list_from(read_later::names(change.read_later)).array());
    document_.add("time", bson::Date{change.time}).add("position", change.position);
  }

  const TableMapping& mapping_;
  const FieldWriter* fields_;  // Null for documents.
  RowsBuilder rows_;
  bson::Builder id_;
  bson::Builder document_;
  std::int64_t raw_values_ = 0;
};

RowDigest digest_document(const TableMapping& mapping, bson::Document document, DigestDepth depth) {
  RowDigest result;
  bson::KeyBuilder keys;
  bson::Document row = document;
  if (mapping.changelog) {
    const auto op = document.string("op");
    if (op == "d" || op == "t") result.op = static_cast<Op>(op.front());
    result.ordinal = static_cast<std::uint64_t>(std::max(document.at(id_column).integer(), 1L));
    row = document.child(result.op == Op::remove ? "before" : "after");
  }
  tuple::append(result.key, mapping.changelog ? keys.encode_all(document.child("key"))
                                              : keys.encode(document.at(id_column)));
  result.digest =
      mapping.source_schema || mapping.keyless ? digest_of_fields(row, mapping) : stable_hash(row.bytes());
  if (depth == DigestDepth::rows) return result;
  for (const auto& field : row) {
    if (counts(field, mapping)) result.columns[std::string{field.name()}] = stable_hash(field.bytes());
  }
  return result;
}

class BsonEncoder final : public KeyEncoder {
 public:
  BsonEncoder(const Encoding& encoding, TableMapping mapping) : KeyEncoder{encoding, std::move(mapping)} {
    if (this->mapping().source_schema) fields_.emplace(this->mapping());
  }

  Rows from_source_keys(std::span<const std::string_view> keys) const override {
    RowsBuilder rows;
    for (const auto key : keys) {
      bson::Builder id;
      fields_ ? fields_->id(id, key) : void(id.add(id_column, bson::Document{key}.first()));
      rows.set(0, id.view().bytes());
      rows.end_row();
    }
    return rows.finish();
  }

  std::optional<std::string> source_key(std::string_view digest_key) const override {
    if (digest_key.starts_with(RowDigest::foreign)) return std::nullopt;
    const auto id = std::get<std::string_view>(tuple::take_cell(digest_key));
    const auto value = bson::Document{id}.find(id_column);
    if (!value) return std::nullopt;
    return fields_ ? key_of_record_id(*mapping().source_schema, *value) : std::string{id};
  }

 protected:
  EncodedRows write_rows(TableMapping& /*grown*/, std::span<const Change> changes,
                         std::int64_t first_sequence, ConvertFor /*purpose*/) const override {
    BsonWriter writer{mapping(), fields_ ? &*fields_ : nullptr};
    for (const auto& change : changes) writer.add(change, first_sequence++);
    return writer.finish();
  }

  void digest_rows(const Rows& rows, DigestDepth depth, const DigestTaker& take) const override {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      RowDigest digest =
          digest_document(mapping(), bson::Document{std::get<std::string_view>(rows.at(row, 1))}, depth);
      take(digest);
    }
  }

 private:
  std::optional<FieldWriter> fields_;
};

class BsonEncoding final : public Encoding {
 public:
  explicit BsonEncoding(SinkLimits limits) : Encoding{std::move(limits), {"documents"}} {}

  bool can_adopt(const TableMapping& mapping, std::span<const Column> /*columns*/) const override {
    return !mapping.changelog;
  }

  // A collection holds one document for each `_id`.
  bool holds_key_paths(bool changelog) const override { return changelog; }

  std::unique_ptr<const Encoder> encoder(TableMapping mapping) const override {
    return std::make_unique<const BsonEncoder>(*this, std::move(mapping));
  }

 protected:
  void add_own_columns(TableMapping& mapping, std::span<const Column> /*adopted*/) const override {
    mapping.own_field(id_column, Kind::bytes, limits());
    mapping.own_field("document", Kind::bytes, limits());
    map_columns(mapping);
  }

  void map_columns(TableMapping& mapping) const override {
    mapping.schema.columns.front().key = !mapping.keyless || mapping.changelog;
  }
};

}  // namespace

std::shared_ptr<const Encoding> bson_encoding(SinkLimits limits) {
  return std::make_shared<const BsonEncoding>(std::move(limits));
}

}  // namespace logwake
