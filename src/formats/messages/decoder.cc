#include "formats/messages/decoder.h"

#include <ranges>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/error.h"
#include "formats/calendar.h"
#include "formats/cell_json.h"
#include "formats/cell_text.h"
#include "formats/debezium/documents.h"
#include "formats/debezium/placeholders.h"
#include "formats/debezium/schema_reader.h"
#include "formats/number.h"
#include "model/read_later_columns.h"
#include "model/tuple.h"

namespace logwake {
namespace {

constexpr std::size_t max_message_schemas = 64;

Error unreadable(const std::string& cause) { return {Remedy::intervene, cause}; }

bool is_given(std::string_view json) { return !json.empty() && json != "null"; }

Op op_named(std::string_view json) {
  if (json.size() != 3 || !std::string_view{"rcudt"}.contains(json[1]))
    throw unreadable("it is no change event, as its \"op\" is none of r, c, u, d and t");
  return static_cast<Op>(json[1]);
}

bool is_schema_and_payload(JsonMembers members) {
  const auto schema = members.size() == 2 ? members.find("schema") : "";
  return (schema.starts_with('{') || schema == "null") && !members.find("payload").empty();
}

// Without the whole old row, PostgreSQL's connector fills a delete with defaults and zeros.
bool has_only_fillers(JsonMembers row, const MessageSchema& message_schema) {
  if (message_schema.fillers.empty() || message_schema.description.key.empty()) return false;
  std::array<std::string, 2> scratch;
  for (const auto& [column, format, filler] : std::views::zip(
           message_schema.logged_schema->columns, message_schema.formats, message_schema.fillers)) {
    const auto json = row.find(column.name);
    if (column.key || !is_given(json) || json == R"("")") continue;
    if (filler.empty() ||
        debezium::decode(json, format, scratch[0]) != debezium::decode(filler, format, scratch[1]))
      return false;
  }
  return true;
}

}  // namespace

MessageSchema::MessageSchema(TableHeader described, std::string written_by)
    : description{std::move(described)}, connector{std::move(written_by)} {
  if (description.columns.empty()) return;
  LoggedSchema made{.schema = std::make_shared<const SourceSchema>(description.schema())};
  for (const auto& column : made.schema->columns) {
    made.columns.emplace_back(column).key = std::ranges::contains(made.schema->key, column.id);
    if (description.debezium) formats.push_back(debezium::FieldFormat::of(column));
  }
  logged_schema = std::make_shared<const LoggedSchema>(std::move(made));
}

std::string key_in(std::string_view row, const SourceSchema& schema) {
  std::vector<tuple::MaybeCell> slots;
  tuple::split(row, slots);
  std::string key;
  for (const int id : schema.key) tuple::append_maybe_cell(key, slots.at(schema.index_of(id)));
  return key;
}

std::string_view payload_of(std::string_view json, JsonObjectReader& reader) {
  const auto members = reader.split(json);
  return is_schema_and_payload(members) ? members.find("payload") : json;
}

MessageDecoder::Decoded MessageDecoder::decode(const Message& message) {
  const Payloads payloads = message.description.empty() ? unwrap_debezium(message) : unwrap_own(message);
  Decoded decoded{.message_schema = schema_};
  Change& change = decoded.change;
  exact_ = ExactValuesHeader::parse(message.header(exact_header));
  std::string_view before;
  std::string_view after;
  if (message.role == Message::Role::tombstone) {
    change.op = Op::remove;
  } else if (!schema_->description.changelog) {
    change.op = Op::update;
    after = payloads.row;
    if (!is_given(after)) throw unreadable("its value is no row");
  } else {
    read_envelope(payloads.envelope, change);
    change.read_later = read_later_ = read_later::from_json(message.header(read_later_header));
    before = payloads.envelope.find("before");
    after = payloads.envelope.find("after");
  }
  if (change.op == Op::truncate) return decoded;
  schema_->logged_schema ? read_rows(payloads.key, before, after, change)
                         : read_documents(payloads.key, before, after, change);
  return decoded;
}

MessageDecoder::Payloads MessageDecoder::unwrap_own(const Message& message) {
  const auto found = message_schemas_.find(message.description);
  schema_ = found != message_schemas_.end()
                ? found->second
                : remember(message.description, MessageSchema{TableHeader::parse(message.description)});
  const auto bare = [&](std::string_view json, JsonObjectReader& reader) {
    return schema_->description.schemas ? payload_of(json, reader) : json;
  };
  Payloads payloads{.key = bare(message.key.value_or(""), key_reader_)};
  if (schema_->description.changelog) {
    payloads.envelope = envelope_reader_.split(bare(message.value, value_reader_));
  } else {
    payloads.row = bare(message.value, value_reader_);
  }
  return payloads;
}

// A tombstone has no value, so its columns are read from the key's schema.
MessageDecoder::Payloads MessageDecoder::unwrap_debezium(const Message& message) {
  const bool is_tombstone = message.role == Message::Role::tombstone;
  const auto value = value_reader_.split(is_tombstone ? message.key.value_or("") : message.value);
  if (value.empty()) throw unreadable("it is no JSON object, as Kafka Connect's JsonConverter would write");
  Payloads payloads{.key = payload_of(message.key.value_or(""), key_reader_)};
  if (!is_tombstone) {
    payloads.envelope = is_schema_and_payload(value) ? envelope_reader_.split(value.find("payload")) : value;
    op_named(payloads.envelope.find("op"));
    const auto source = row_reader_.split(payloads.envelope.find("source"));
    connector_ = unquoted(source.find("connector"), scratch_).value_or("unknown");
    const auto either = [&](std::string_view name, std::string_view other) {
      return unquoted(source.find(is_given(source.find(name)) ? name : other), scratch_).value_or("");
    };
    source_table_.space = either("schema", "db");
    source_table_.name = either("table", "collection");
  }
  schema_ = debezium_message_schema(payloads.key, value.find("schema"));
  return payloads;
}

std::shared_ptr<const MessageSchema> MessageDecoder::debezium_message_schema(std::string_view key,
                                                                             std::string_view schema) {
  TableHeader description{.debezium = true, .changelog = true, .has_unclean_text = true};
  for (const auto& member : row_reader_.split(key))
    description.key.emplace_back(unquoted(absl::StrCat("\"", member.name, "\""), scratch_).value_or(""));
  const auto text = absl::StrCat(connector_, " ", absl::StrJoin(description.key, "\n"), schema);
  if (const auto found = message_schemas_.find(text); found != message_schemas_.end()) return found->second;
  if (connector_ == "mongodb") return remember(text, MessageSchema{std::move(description), connector_});
  if (!is_given(schema))
    throw unreadable("it has no schema to tell its types, as the converter's schemas.enable was false");

  const auto columns = debezium::columns_in(schema, connector_);
  if (columns.empty()) throw unreadable("its schema has no columns");
  description.columns.assign_range(columns | std::views::transform(&debezium::SchemaColumn::column));
  MessageSchema message_schema{std::move(description), connector_};
  message_schema.formats.assign_range(columns | std::views::transform(&debezium::SchemaColumn::format));
  if (connector_ == "postgresql") {
    message_schema.fillers.assign_range(columns | std::views::transform(&debezium::SchemaColumn::filler));
    for (std::size_t place = 0; place < columns.size(); ++place) {
      if (!message_schema.description.key.empty() &&
          debezium::null_for_unchanged(message_schema.formats[place]) != debezium::NullForUnchanged::never)
        message_schema.null_for_unchanged.push_back(place);
    }
  }
  return remember(text, std::move(message_schema));
}

std::shared_ptr<const MessageSchema> MessageDecoder::remember(std::string_view text,
                                                              MessageSchema message_schema) {
  if (message_schemas_.size() >= max_message_schemas) message_schemas_.clear();
  return message_schemas_[text] = std::make_shared<const MessageSchema>(std::move(message_schema));
}

void MessageDecoder::read_envelope(JsonMembers envelope, Change& change) {
  change.op = op_named(envelope.find("op"));
  const bool is_debezium = schema_->description.debezium;
  const auto time =
      is_debezium ? number::parse<std::int64_t>(row_reader_.split(envelope.find("source")).find("ts_ms"))
                  : unquoted(envelope.find("time"), scratch_).and_then(calendar::parse_instant);
  change.time = time.value_or(0);
  const auto json = envelope.find(is_debezium ? "updateDescription" : "patch");
  if (const auto exact = exact_.patch.document()) {
    change.update_description = exact->bytes();
  } else if (is_given(json)) {
    const auto patch =
        is_debezium ? debezium::parse_update_description(json) : bson::Builder::from_json(json);
    if (!patch) throw unreadable("the description of its update is not Extended JSON");
    change.update_description = patch_ = patch->view().bytes();
  }
}

void MessageDecoder::read_rows(std::string_view key, std::string_view before, std::string_view after,
                               Change& change) {
  const bool removes = change.op == Op::remove;
  if (!removes && !is_given(after)) throw unreadable("it lacks its row");
  if (!removes) change.after = row(row_reader_.split(after), exact_.after, false, after_);
  const auto old_row = row_reader_.split(before);
  if (!old_row.empty() && !exact_.lacks_before && (!removes || !has_only_fillers(old_row, *schema_))) {
    change.before = row(old_row, exact_.before, false, before_);
  } else if (schema_->description.key.empty() && (removes || change.op == Op::update)) {
    throw unreadable("it has neither a key nor the old row");
  } else if (removes) {
    change.before = row(row_reader_.split(key), exact_.key, true, before_);
  }
}

std::string_view MessageDecoder::key_row(std::string_view payload) {
  return row(row_reader_.split(payload), {}, true, before_);
}

std::string_view MessageDecoder::row(JsonMembers members, const ExactValuesHeader::Values& exact, bool is_key,
                                     std::string& out) {
  out.clear();
  for (const auto& [index, column] : std::views::enumerate(schema_->logged_schema->columns)) {
    const auto place = static_cast<std::size_t>(index);
    const auto found = exact.find(column.name);
    const auto json = members.find(column.name, place);
    if (found != exact.end()) {
      tuple::append_maybe_cell(out, found->second.transform([&](std::string_view text) {
        return parse_cell(text, column.type.kind, scratch_).value_or(text);
      }));
    } else if (is_key && !column.key) {
      tuple::put(out, tuple::Tag::unsent);
    } else if (!schema_->connector.empty() && debezium::is_placeholder(json, schema_->formats[place])) {
      if (column.key)
        throw unreadable(
            fmt::format(R"(it has Debezium's placeholder for "{}", which is in its key)", column.name));
      tuple::put(out, tuple::Tag::unsent);
    } else if (const auto value = json.empty() ? std::nullopt : cell(json, place)) {
      tuple::append(out, *value);
    } else {
      throw unreadable(
          fmt::format(R"(it has no value of the type {} for "{}")", column.type_name(), column.name));
    }
  }
  return out;
}

std::optional<Cell> MessageDecoder::cell(std::string_view json, std::size_t column) {
  if (schema_->description.debezium) return debezium::decode(json, schema_->formats[column], scratch_);
  const Kind kind = schema_->logged_schema->columns[column].type.kind;
  const bool may_be_text = kind == Kind::date || kind == Kind::time || is_moment(kind);
  const bool is_beyond_day = kind == Kind::time && json.starts_with("\"24") &&
                             schema_->logged_schema->columns[column].origin.system == "mysql";
  const auto value = is_beyond_day ? std::nullopt : parse_json_cell(json, kind, scratch_);
  return value || !may_be_text ? value : parse_json_cell(json, Kind::text, scratch_);
}

void MessageDecoder::read_documents(std::string_view key, std::string_view before, std::string_view after,
                                    Change& change) {
  const auto document = [](std::string_view json, const ExactValuesHeader::Values& exact,
                           std::string& out) -> std::optional<std::string_view> {
    if (const auto whole = exact.document()) return whole->bytes();
    if (!is_given(json)) return std::nullopt;
    const auto parsed =
        json.starts_with('"') ? debezium::parse_document(json) : bson::Builder::from_json(json);
    if (!parsed) throw unreadable("its document is not Extended JSON");
    return out = parsed->view().bytes();
  };
  change.before = document(before, exact_.before, before_);
  change.after = document(after, exact_.after, after_);
  if (!is_given(key)) throw unreadable("it has no key, as the documents of a view have none");
  if (const auto exact = exact_.key.document()) {
    change.key = exact->bytes();
    return;
  }
  const auto fields = schema_->description.debezium ? debezium::parse_id(row_reader_.split(key).find("id"))
                                                    : bson::Builder::from_json(key);
  if (!fields || fields->view().empty()) throw unreadable("its key is no _id");
  change.key = keys_.encode_all(fields->view());
}

}  // namespace logwake
