#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "formats/cell_json.h"
#include "formats/cell_text.h"
#include "formats/debezium/codec.h"
#include "formats/debezium/numbers.h"
#include "formats/debezium/shapes.h"
#include "formats/json_object.h"
#include "formats/number.h"
#include "formats/text.h"

namespace logwake::debezium {
namespace {

constexpr int max_scale = 200'000;  // More than any database has.

// A snapshot has these in place of the stream's.
constexpr std::int64_t last_copied_date = -622'191'234;
constexpr std::int64_t first_copied_date = -625'821'272;

std::optional<std::string> from_base64(std::string_view json) {
  std::string scratch;
  std::string bytes;
  const auto text = unquoted(json, scratch);
  return text && absl::Base64Unescape(*text, &bytes) ? std::optional{std::move(bytes)} : std::nullopt;
}

std::optional<std::string> decimal_text(std::string_view json, const Codec& codec) {
  std::optional<int> scale = codec.size;
  if (codec.encoding == Encoding::variable_decimal) {
    thread_local JsonObjectReader reader;
    const auto members = reader.split(json);
    scale = number::parse<int>(members.find("scale"));
    json = members.find("value");
  }
  if (!scale || *scale > max_scale || *scale < -max_scale) return std::nullopt;
  return from_base64(json).transform([&](const auto& bytes) { return plain_decimal(bytes, *scale); });
}

std::optional<std::string> shape_text(std::string_view json, const Codec& codec) {
  thread_local JsonObjectReader reader;
  const auto members = reader.split(json);
  const auto binary = from_base64(members.find("wkb"));
  if (!binary) return std::nullopt;
  const Shape shape{
      .binary = *binary,
      .system = static_cast<std::uint32_t>(number::parse<int>(members.find("srid")).value_or(0))};
  return codec.kind == Kind::bytes ? shape.for_mysql() : shape.point_text();
}

std::optional<std::string> bits_text(std::string_view json, const Codec& codec) {
  auto digits =
      from_base64(json).transform([&](const auto& packed) { return bit_digits(packed, codec.size); });
  if (!digits || !codec.is_mysql) return digits;
  std::uint64_t value = 0;
  std::from_chars(digits->data(), digits->data() + digits->size(), value, 2);
  return std::to_string(value);
}

// As the source would spell it, where that takes more than removing quotes.
std::optional<std::string> respelled(std::string_view json, const Codec& codec) {
  using enum Encoding;
  switch (codec.encoding) {
    case wrapped_int64:
      return number::parse<std::int64_t>(json).transform(
          [](auto value) { return std::to_string(static_cast<std::uint64_t>(value)); });
    case duration: return number::parse<std::int64_t>(json).transform(interval_text);
    case zoned_time: return absl::StrReplaceAll(json, {{"\"", ""}, {"Z", "+00"}});
    case bits: return bits_text(json, codec);
    case point:
    case geometry: return shape_text(json, codec);
    default: return decimal_text(json, codec);
  }
}

std::optional<Cell> time_of_day(std::int64_t microseconds, const Codec& codec, std::string& scratch) {
  if (microseconds >= 0 && microseconds < calendar::microseconds_a_day + (codec.is_mysql ? 0 : 1))
    return microseconds;
  scratch = microseconds < 0 ? "-" : "";
  calendar::append_time(scratch, std::abs(microseconds));
  if (microseconds % 1'000'000 != 0 && microseconds % 1000 == 0) scratch += "000";
  return scratch;
}

std::optional<Cell> count_of_time(std::string_view json, const Codec& codec, std::string& scratch) {
  using enum Encoding;
  const auto value = number::parse<std::int64_t>(json);
  if (!value) return std::nullopt;
  const bool is_date = codec.encoding == date;
  if (is_date ? value == last_date || value == last_copied_date : value == last_timestamp) return "infinity";
  if (is_date ? value == first_date || value == first_copied_date : value == first_timestamp)
    return "-infinity";
  if (codec.kind == Kind::timestamp)
    return moment_cell(calendar::Moment{*value} * (codec.encoding == timestamp_in_milliseconds ? 1000 : 1),
                       codec.kind, scratch);
  if (std::abs(static_cast<double>(*value)) > (is_date ? 3e9 : 1e15)) return std::nullopt;
  return is_date ? *value
                 : time_of_day(*value * (codec.encoding == time_in_milliseconds ? 1000 : 1), codec, scratch);
}

std::optional<Cell> scalar_of(std::string_view json, const Codec& codec, std::string& scratch) {
  using enum Encoding;
  if (json == "null") return Cell{};
  switch (codec.encoding) {
    case unchanged: return json;
    case boolean:
      if (codec.kind != Kind::boolean) return json == "true" ? "1" : "0";
      [[fallthrough]];
    case int16:
    case int32:
    case int64:
    case float32:
    case float64:
    case bytes:
    case zoned_timestamp: return parse_json_cell(json, codec.kind, scratch);
    case string: return parse_json_cell(json, codec.kind == Kind::uuid ? Kind::uuid : Kind::text, scratch);
    case date:
    case time_in_milliseconds:
    case time_in_microseconds:
    case timestamp_in_milliseconds:
    case timestamp_in_microseconds: return count_of_time(json, codec, scratch);
    default: break;
  }
  auto text = respelled(json, codec);
  if (!text) return std::nullopt;
  scratch = std::move(*text);
  return codec.kind == Kind::int64 ? std::optional<Cell>{number::parse<std::int64_t>(scratch)} : scratch;
}

// As PostgreSQL spells the common ones, and in a form that it reads for the rest.
std::string element_text(const Cell& cell, Kind kind) {
  if (cell == Cell{}) return "NULL";
  if (kind == Kind::boolean) return cell == Cell{true} ? "t" : "f";
  std::string spelled;
  kind == Kind::bytes ? text::append_hex(spelled = "\\x", std::get<std::string_view>(cell))
                      : append_text(spelled, cell, kind);
  const bool is_bare = !spelled.empty() && !absl::EqualsIgnoreCase(spelled, "NULL") &&
                       spelled.find_first_of("{},\"\\ \t\n\r\v\f") == std::string::npos;
  return is_bare ? spelled
                 : absl::StrCat("\"", absl::StrReplaceAll(spelled, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

std::optional<Cell> list_of(std::string_view json, const Codec& codec, std::string& scratch) {
  thread_local JsonObjectReader reader;
  const auto elements = reader.split_array(json);
  if (!elements) return std::nullopt;
  std::string list;
  for (const auto& element : *elements) {
    const auto cell = scalar_of(element.value, codec, scratch);
    if (!cell) return std::nullopt;
    absl::StrAppend(&list, list.empty() ? "" : ",", element_text(*cell, codec.kind));
  }
  return scratch = "{" + list + "}";
}

}  // namespace

std::optional<Cell> decode(std::string_view json, const Codec& codec, std::string& scratch) {
  return codec.is_list && json != "null" ? list_of(json, codec, scratch) : scalar_of(json, codec, scratch);
}

}  // namespace logwake::debezium
