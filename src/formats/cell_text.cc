#include "formats/cell_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "formats/number.h"
#include "formats/text.h"

namespace logwake {
namespace {

constexpr std::size_t uuid_bytes = 16;

void append_real(std::string& out, double value, Kind kind) {
  if (!std::isfinite(value)) {
    number::append_shortest(out, value);
    return;
  }
  std::array<char, 32> digits{};
  const auto written = kind == Kind::float32
                           ? std::to_chars(digits.begin(), digits.end(), static_cast<float>(value))
                           : std::to_chars(digits.begin(), digits.end(), value);
  out.append(digits.data(), written.ptr);
}

void append_integer(std::string& out, std::int64_t value, Kind kind) {
  switch (kind) {
    case Kind::date: calendar::append_date(out, value); break;
    case Kind::time: calendar::append_time(out, value); break;
    case Kind::timestamp:
    case Kind::instant:
      calendar::append_moment(out, value);
      if (kind == Kind::instant) out += 'Z';
      break;
    default: absl::StrAppend(&out, value);
  }
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (text == "t" || text == "true") return true;
  if (text == "f" || text == "false") return false;
  return std::nullopt;
}

bool parse_bytes(std::string_view text, std::string& bytes) {
  return absl::ConsumePrefix(&text, "\\x") ? absl::HexStringToBytes(text, &bytes)
                                           : absl::Base64Unescape(text, &bytes);
}

bool parse_uuid(std::string_view text, std::string& bytes) {
  std::array<char, uuid_bytes * 2> digits{};
  char* end = digits.data();
  const auto take_group = [&](std::size_t size) {
    absl::ConsumePrefix(&text, "-");
    if (text.size() < size) return false;
    end = std::copy_n(text.begin(), size, end);
    text.remove_prefix(size);
    return true;
  };
  return take_group(8) && take_group(4) && take_group(4) && take_group(4) && take_group(12) && text.empty() &&
         absl::HexStringToBytes(std::string_view{digits}, &bytes);
}

[[gnu::noinline]] std::string_view without_money_signs(std::string_view text, std::string& scratch) {
  return scratch = absl::StrReplaceAll(text, {{"$", ""}, {",", ""}});
}

// Hands `take` the cell that the text stands for, if there is one. Each call of `take` has one type of value,
// which spares the compiler from building a `Cell` in memory.
bool parse(std::string_view text, Kind kind, std::string& scratch, const auto& take) {
  const auto take_if = [&](bool is_valid, std::string_view value) {
    if (is_valid) take(value);
    return is_valid;
  };
  const auto take_as = [&]<typename Wide>(Wide /*type*/, const auto& value) {
    if (value) take(static_cast<Wide>(*value));
    return value.has_value();
  };
  const auto take_infinity = [&] { return take_if(text == "infinity" || text == "-infinity", text); };
  switch (kind) {
    case Kind::boolean: return take_as(bool{}, parse_boolean(text));
    case Kind::int16: return take_as(std::int64_t{}, number::parse<std::int16_t>(text));
    case Kind::int32: return take_as(std::int64_t{}, number::parse<std::int32_t>(text));
    case Kind::int64: return take_as(std::int64_t{}, number::parse<std::int64_t>(text));
    case Kind::float32: return take_as(double{}, number::parse<float>(text));
    case Kind::float64: return take_as(double{}, number::parse<double>(text));
    case Kind::decimal:
    case Kind::numeric:
      if (take_if(number::is_plain(text), text)) return true;
      if (text.contains('$')) text = without_money_signs(text, scratch);
      return take_if(number::is_plain(text), text);
    case Kind::bytes: return parse_bytes(text, scratch) && take_if(true, scratch);
    case Kind::uuid: return parse_uuid(text, scratch) && take_if(true, scratch);
    case Kind::time: return take_as(std::int64_t{}, calendar::parse_time(text));
    case Kind::date: return take_as(std::int64_t{}, calendar::parse_date(text)) || take_infinity();
    case Kind::timestamp:
    case Kind::instant: {
      const auto moment = calendar::parse_moment(text);
      if (moment) take(moment_cell(*moment, kind, scratch));
      return moment || take_infinity();
    }
    default: return take_if(true, text);
  }
}

}  // namespace

void append_text(std::string& out, const Cell& cell, Kind kind) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
    append_integer(out, *integer, kind);
  } else if (const auto* real = std::get_if<double>(&cell)) {
    append_real(out, *real, kind);
  } else if (const auto* flag = std::get_if<bool>(&cell)) {
    out += *flag ? "true" : "false";
  } else if (kind == Kind::uuid) {
    text::append_uuid(out, std::get<std::string_view>(cell));
  } else if (kind == Kind::bytes) {
    out += absl::Base64Escape(std::get<std::string_view>(cell));
  } else {
    out += std::get<std::string_view>(cell);
  }
}

std::string cell_to_text(const Cell& cell, Kind kind) {
  std::string text;
  append_text(text, cell, kind);
  return text;
}

std::string cell_to_sql_text(const Cell& cell, Kind kind) {
  return kind == Kind::bytes ? "\\x" + absl::BytesToHexString(std::get<std::string_view>(cell))
                             : cell_to_text(cell, kind);
}

std::optional<Cell> parse_cell(std::string_view text, Kind kind, std::string& scratch) {
  std::optional<Cell> parsed;
  parse(text, kind, scratch, [&](const Cell& cell) { parsed = cell; });
  return parsed;
}

[[gnu::flatten]] bool append_parsed(ByteBuffer& row, std::string_view text, Kind kind, std::string& scratch) {
  return parse(text, kind, scratch, [&](const Cell& cell) { tuple::append(row, cell); });
}

std::string_view moment_text(calendar::Moment moment, Kind kind, std::string& scratch) {
  scratch.clear();
  calendar::append_moment(scratch, moment);
  if (kind == Kind::instant) scratch += 'Z';
  return scratch;
}

}  // namespace logwake
