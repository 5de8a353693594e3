#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers in plain decimal notation: an optional minus, digits, an optional fraction, and never an
// exponent. The others are "NaN", "Infinity" and "-Infinity". Zero has no sign.
namespace logwake::number {

// The fewest digits that read back as `value`; whole numbers are exact.
void append_shortest(std::string& out, double value);
std::string shortest(double value);

// Every digit of `value`.
std::string exact(double value);

// From scientific notation, keeping trailing zeros: "1.50E+1" is "15.0".
std::string plain(std::string_view scientific);

std::string_view without_trailing_zeros(std::string_view plain);

std::optional<std::int64_t> to_integer(std::string_view plain);
std::optional<std::int64_t> to_integer(double value);

template <typename Number>
std::optional<Number> parse(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

bool is_plain(std::string_view text);

// Whether a decimal of this size holds the number exactly.
bool fits(std::string_view plain, int precision, int scale);

struct Parts {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
};

// Empty unless the number is finite. Inline, as a copy calls it for every numeric value.
inline std::optional<Parts> parts(std::string_view plain) {
  const bool negative = plain.starts_with('-');
  if (negative) plain.remove_prefix(1);
  if (plain.empty() || plain.front() < '0' || plain.front() > '9') return std::nullopt;
  const auto* point = std::ranges::find_if(plain, [](char digit) { return digit == '.'; });
  const auto* fraction = point == plain.end() ? point : point + 1;
  return Parts{.negative = negative, .whole = {plain.begin(), point}, .fraction = {fraction, plain.end()}};
}

}  // namespace logwake::number
