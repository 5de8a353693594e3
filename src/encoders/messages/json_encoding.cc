#include <ranges>

#include <absl/strings/ascii.h>

#include "encoders/encoding_list.h"
#include "encoders/json_lines/line_writer.h"
#include "encoders/messages/message_encoder.h"
#include "formats/messages/exact_values_header.h"
#include "formats/text.h"
#include "model/read_later_columns.h"
#include "model/tuple.h"

namespace logwake {
namespace {

// A line has arrays for lists, no line breaks, and one null for both SQL's and JSON's.
bool is_changed_in_line(const Cell& cell, Kind kind, bool may_be_unclean) {
  const auto* text = std::get_if<std::string_view>(&cell);
  if (text == nullptr) return false;
  if (kind == Kind::json)
    return *text == "null" || text->find_first_of("\n\r") != std::string_view::npos ||
           absl::StripAsciiWhitespace(*text) != *text;
  return kind == Kind::list || (may_be_unclean && kind == Kind::text && !text::is_clean(*text));
}

void note_row(ExactValuesHeader::Values& exact, std::string_view row, const SourceSchema& schema,
              const auto& columns) {
  for (const Column& column : columns) {
    const auto cell = tuple::take(row);
    if (!schema.wants(column.id)) continue;
    if (!cell) {
      exact[column.name].reset();
    } else if (is_changed_in_line(*cell, column.type.kind, schema.has_unclean_text)) {
      exact.add(column.name, *cell, column.type.kind);
    }
  }
}

ExactValuesHeader lost_in_line(const TableMapping& mapping, const Change& change) {
  ExactValuesHeader exact;
  if (const auto& schema = mapping.source_schema) {
    const auto column_with = [&](int id) -> const Column& { return *schema->find(id); };
    if (!change.key.empty())
      note_row(exact.key, change.key, *schema, schema->key | std::views::transform(column_with));
    if (change.before) note_row(exact.before, *change.before, *schema, schema->columns);
    if (change.after) note_row(exact.after, *change.after, *schema, schema->columns);
  } else {
    if (!change.key.empty()) exact.key.add_if_lost(bson::Document{change.key});
    if (change.before) exact.before.add_if_lost(bson::Document{*change.before});
    if (change.after) exact.after.add_if_lost(bson::Document{*change.after});
    if (change.update_description) exact.patch.add_if_lost(bson::Document{*change.update_description});
  }
  if (!mapping.changelog) exact.before = exact.patch = {};
  return exact;
}

class JsonMessageEncoder final : public MessageEncoder {
 public:
  using MessageEncoder::MessageEncoder;

 protected:
  EncodedRows write_rows(TableMapping& /*grown*/, std::span<const Change> changes,
                         std::int64_t /*first_sequence*/, ConvertFor /*purpose*/) const override {
    MessageBuilder messages;
    std::string key;
    write_json_lines(mapping(), objects_, changes, [&](const Change& change, std::string_view line) {
      const auto role = role_of(change);
      Message message{
          .role = role, .value = role == Message::Role::tombstone ? "" : line, .description = description()};
      if (!change.key.empty()) {
        key.clear();
        objects_.key(key, change.key);
        message.key = key;
      }
      std::string header;
      if (const ExactValuesHeader exact = lost_in_line(mapping(), change); !exact.empty())
        message.headers.emplace_back(exact_header, header = exact.text());
      std::string later;
      if (mapping().changelog && !change.read_later.empty())
        message.headers.emplace_back(read_later_header, later = read_later::to_json(change.read_later));
      messages.add(message);
    });
    return {.rows = messages.finish()};
  }

 private:
  ObjectWriter objects_{mapping(), ObjectWriter::JsonUse::line};
};

class JsonMessageEncoding final : public MessageEncoding {
 public:
  explicit JsonMessageEncoding(SinkLimits limits) : MessageEncoding{std::move(limits), {}} {}

  std::unique_ptr<const Encoder> encoder(TableMapping mapping) const override {
    return std::make_unique<const JsonMessageEncoder>(*this, std::move(mapping));
  }
};

}  // namespace

std::shared_ptr<const Encoding> json_message_encoding(SinkLimits limits) {
  return std::make_shared<const JsonMessageEncoding>(std::move(limits));
}

}  // namespace logwake
