#include <absl/strings/str_cat.h>

#include "encoders/debezium/struct_writer.h"
#include "encoders/encoding_list.h"
#include "encoders/messages/message_encoder.h"
#include "formats/bson/json.h"
#include "formats/bson/key.h"
#include "formats/debezium/documents.h"
#include "formats/debezium/envelope_tail.h"
#include "formats/debezium/java_text.h"
#include "formats/debezium/schema_writer.h"
#include "model/read_later_columns.h"

namespace logwake {
namespace {

using debezium::Flavour;

// For documents, what StructWriter is for tuples.
struct StringWriter {
  explicit StringWriter(const TableMapping& mapping)
      : by_id_alone{mapping.write_mode == WriteMode::compacted} {}

  bool by_id_alone;

  static std::vector<std::string> key_fields() { return {debezium::field("string", false, "id")}; }
  static std::vector<std::string> fields(bool /*all_optional*/) { return {}; }

  void key(std::string& out, std::string_view bytes, ExactValuesHeader::Values& exact) const {
    const std::string id = by_id_alone ? bson::id_key_of(bytes) : "";
    const bson::Document key{by_id_alone ? std::string_view{id} : bytes};
    debezium::append_id(out += R"({"id":)", key.first());
    out += '}';
    bson::is_id_alone(key) ? exact.add_if_lost(key) : exact.add(key);
  }

  // Throws if another id could have the same text. Most ids that lose something in it are still distinct.
  static void require_distinct(const ExactValuesHeader::Values& lost, const TableName& table) {
    const auto whole = lost.document();
    if (!whole || debezium::is_distinct_id(whole->first())) return;
    throw ambiguous_key("the _id " + bson::exact_json(whole->first()), table);
  }

  static bool row(std::string& out, std::string_view document, ExactValuesHeader::Values& exact) {
    debezium::append_document(out, bson::Document{document});
    exact.add_if_lost(bson::Document{document});
    return true;
  }

  static bool filler(std::string& /*out*/, std::string_view /*key*/) { return false; }
};

// The schemas that stand before a table's keys and values, which are the same for all its rows.
struct Openings {
  std::string key;
  std::string value;
  std::string loose_value;  // With every field optional.
};

template <typename Writer>
Openings openings_of(const TableMapping& mapping, const Writer& writer, Flavour flavour,
                     std::string_view server) {
  const auto topic = debezium::topic_name(server, mapping.schema.table);
  const auto opening = [](std::string_view schema) {
    return absl::StrCat(R"({"schema":)", schema, R"(,"payload":)");
  };
  const auto value = [&](bool all_optional) {
    const auto fields = writer.fields(all_optional);
    if (mapping.changelog) return opening(debezium::envelope_schema(flavour, topic, fields));
    return opening(mapping.source_schema ? debezium::structure(fields, false, topic + ".Value")
                                         : debezium::field("string", false, {}, debezium::json_name));
  };
  return {.key = opening(debezium::structure(writer.key_fields(), false, topic + ".Key")),
          .value = value(false),
          .loose_value = value(true)};
}

template <typename Writer>
class EventWriter {
 public:
  EventWriter(const MessageEncoder& encoder, const Writer& writer, const Openings& openings,
              debezium::EnvelopeTail tail)
      : encoder_{encoder}, writer_{writer}, openings_{openings}, tail_{std::move(tail)} {}

  Rows write(std::span<const Change> changes) {
    for (std::size_t i = 0; i < changes.size(); ++i) {
      Change change = changes[i];
      // A keyless table's update came as a delete and an insert, which Debezium shows as one event.
      if (mapping_.keyless && change.other_key && change.op == Op::remove && i + 1 < changes.size() &&
          changes[i + 1].other_key && changes[i + 1].op == Op::insert) {
        change.op = Op::update;
        change.after = changes[++i].after;
      }
      write(change);
    }
    return out_.finish();
  }

 private:
  void write(const Change& change) {
    ExactValuesHeader exact;
    key_.clear();
    value_.clear();
    if (!change.key.empty()) writer_.key(key_, change.key, exact.key);
    if (mapping_.write_mode == WriteMode::compacted)
      writer_.require_distinct(exact.key, mapping_.schema.table);
    message_.role = encoder_.role_of(change);
    bool suits_schema = true;
    if (mapping_.changelog) {
      suits_schema = write_rows(change, exact);
    } else if (change.after) {
      suits_schema = writer_.row(value_, *change.after, exact.after);
    }
    write_headers(change, exact);
    if (!style_.is_keyed) append_key_and_headers();

    // The log can bring a NULL before the catalog has told that the column takes it.
    const std::string_view brace = style_.has_schemas ? "}" : "";
    const Framing framing{.key_opening = openings_.key,
                          .opening = suits_schema ? openings_.value : openings_.loose_value,
                          .closing = mapping_.changelog ? tail_.of(change) : brace};
    message_.key = key_.empty() ? std::nullopt : std::optional<std::string_view>{key_ += brace};
    message_.value = value_;
    if (style_.is_keyed) message_.description = encoder_.description();
    out_.add(message_, framing);
    if (change.op != Op::remove || !message_.key || !mapping_.changelog || !style_.is_keyed) return;
    message_.role = Message::Role::tombstone;
    message_.value = {};
    if (exact.key.empty())
      std::erase_if(message_.headers, [](const auto& header) { return header.name == exact_header; });
    out_.add(message_, framing);
  }

  bool write_rows(const Change& change, ExactValuesHeader& exact) {
    bool suits_schema = true;
    value_ += R"({"before":)";
    if (change.before) {
      suits_schema = writer_.row(value_, *change.before, exact.before);
    } else {
      exact.lacks_before = change.op == Op::remove && writer_.filler(value_, change.key);
      if (!exact.lacks_before) value_ += "null";
    }
    value_ += R"(,"after":)";
    if (change.after) {
      suits_schema = writer_.row(value_, *change.after, exact.after) && suits_schema;
    } else {
      value_ += "null";
    }
    if (mapping_.source_schema) return suits_schema;
    value_ += R"(,"updateDescription":)";
    if (change.update_description) {
      const bson::Document patch{*change.update_description};
      debezium::append_update_description(value_, patch) ? exact.patch.add_if_lost(patch)
                                                         : exact.patch.add(patch);
    } else {
      value_ += "null";
    }
    return true;
  }

  void write_headers(const Change& change, const ExactValuesHeader& exact) {
    message_.headers.clear();
    if (mapping_.changelog && change.other_key && !change.other_key->empty()) {
      ExactValuesHeader::Values ignored;
      other_key_.clear();
      writer_.key(other_key_, *change.other_key, ignored);
      message_.headers.emplace_back(change.op == Op::remove ? new_key_header : old_key_header, other_key_);
    }
    if (!exact.empty()) message_.headers.emplace_back(exact_header, exact_text_ = exact.text());
    if (mapping_.changelog && !change.read_later.empty())
      message_.headers.emplace_back(read_later_header, read_later_ = read_later::to_json(change.read_later));
  }

  // A line has no key or headers of its own. Readers go by the schema, and so skip these members.
  void append_key_and_headers() {
    if (!key_.empty()) absl::StrAppend(&value_, R"(,"key":)", key_);
    for (const auto* separator = R"(,"headers":{")"; const auto& [name, value] : message_.headers)
      absl::StrAppend(&value_, std::exchange(separator, ",\""), name, "\":", value);
    if (!message_.headers.empty()) value_ += '}';
  }

  const MessageEncoder& encoder_;
  const TableMapping& mapping_ = encoder_.mapping();
  MessageStyle style_ = encoder_.style();
  const Writer& writer_;
  const Openings& openings_;
  debezium::EnvelopeTail tail_;
  MessageBuilder out_;
  Message message_;
  std::string key_;
  std::string value_;
  std::string other_key_;
  std::string exact_text_;
  std::string read_later_;
};

template <typename Writer>
class DebeziumEncoder final : public MessageEncoder {
 public:
  DebeziumEncoder(const MessageEncoding& encoding, TableMapping table,
                  const debezium::FormatOptions& settings)
      : MessageEncoder{encoding, std::move(table)}, settings_{settings} {
    if (settings.schemas) openings_ = openings_of(mapping(), writer_, flavour_, settings.server);
  }

 protected:
  EncodedRows write_rows(TableMapping& /*grown*/, std::span<const Change> changes,
                         std::int64_t /*first_sequence*/, ConvertFor /*purpose*/) const override {
    debezium::EnvelopeTail tail{flavour_, mapping().schema.table, settings_};
    return {.rows = EventWriter<Writer>{*this, writer_, openings_, std::move(tail)}.write(changes)};
  }

 private:
  const debezium::FormatOptions& settings_;
  Writer writer_{mapping()};
  Flavour flavour_ = settings_.source.flavour_of(mapping().source_schema.get());
  Openings openings_;
};

class DebeziumEncoding final : public MessageEncoding {
 public:
  DebeziumEncoding(SinkLimits limits, debezium::FormatOptions settings, bool is_keyed)
      : MessageEncoding{std::move(limits),
                        {.is_debezium = true, .has_schemas = settings.schemas, .is_keyed = is_keyed}},
        settings_{std::move(settings)} {}

  // Debezium's key has no more than the `_id`.
  bool holds_key_paths(bool changelog) const override { return changelog; }

  std::unique_ptr<const Encoder> encoder(TableMapping mapping) const override {
    if (mapping.source_schema)
      return std::make_unique<const DebeziumEncoder<StructWriter>>(*this, std::move(mapping), settings_);
    return std::make_unique<const DebeziumEncoder<StringWriter>>(*this, std::move(mapping), settings_);
  }

 protected:
  bool keeps_values(const TableMapping& before, const TableMapping& after) const override {
    return MessageEncoding::keeps_values(before, after) &&
           encodes_alike(*before.source_schema, *after.source_schema);
  }

  bool keeps_keys(const TableMapping& before, const TableMapping& after) const override {
    if (!style().is_keyed || !style().has_schemas) return MessageEncoding::keeps_keys(before, after);
    return StructWriter{before}.key_fields() == StructWriter{after}.key_fields();
  }

 private:
  debezium::FormatOptions settings_;
};

}  // namespace

std::shared_ptr<const Encoding> debezium_encoding(SinkLimits limits, debezium::FormatOptions settings,
                                                  bool is_keyed) {
  return std::make_shared<const DebeziumEncoding>(std::move(limits), std::move(settings), is_keyed);
}

}  // namespace logwake
