#include "formats/number.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

namespace logwake::number {
namespace {

constexpr int max_fraction_digits = 1074;
using Digits = std::array<char, 1400>;  // Sign, 309 whole digits, point and the fraction.

}  // namespace

void append_shortest(std::string& out, double value) {
  if (std::isnan(value)) {
    out += "NaN";
  } else if (std::isinf(value)) {
    out += value < 0 ? "-Infinity" : "Infinity";
  } else if (value == 0) {
    out += '0';
  } else {
    Digits digits;
    out.append(digits.data(),
               std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr);
  }
}

std::string shortest(double value) {
  std::string text;
  append_shortest(text, value);
  return text;
}

std::string exact(double value) {
  if (!std::isfinite(value) || value == 0) return shortest(value);
  Digits digits;
  const auto written =
      std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, max_fraction_digits);
  return std::string{without_trailing_zeros({digits.data(), written.ptr})};
}

std::string plain(std::string_view scientific) {
  const auto e = scientific.find('E');
  const auto mantissa = parts(scientific.substr(0, e));
  if (!mantissa || (e == std::string_view::npos && !mantissa->negative)) return std::string{scientific};
  int exponent = 0;
  if (e != std::string_view::npos) std::ignore = absl::SimpleAtoi(scientific.substr(e + 1), &exponent);
  exponent -= static_cast<int>(mantissa->fraction.size());

  std::string digits = absl::StrCat(mantissa->whole, mantissa->fraction);
  digits.erase(0, digits.find_first_not_of('0'));
  const bool zero = digits.empty();
  const auto scale = static_cast<std::size_t>(std::max(-exponent, 0));
  if (exponent > 0 && !zero) digits.append(static_cast<std::size_t>(exponent), '0');
  if (digits.size() <= scale) digits.insert(0, scale + 1 - digits.size(), '0');
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  return mantissa->negative && !zero ? "-" + digits : digits;
}

std::string_view without_trailing_zeros(std::string_view plain) {
  if (!plain.contains('.')) return plain;
  return absl::StripSuffix(plain.substr(0, plain.find_last_not_of('0') + 1), ".");
}

std::optional<std::int64_t> to_integer(std::string_view plain) {
  return parse<std::int64_t>(without_trailing_zeros(plain));
}

std::optional<std::int64_t> to_integer(double value) {
  if (value >= -0x1p63 && value < 0x1p63 && std::trunc(value) == value)
    return static_cast<std::int64_t>(value);
  return std::nullopt;
}

bool is_plain(std::string_view text) {
  const auto digits = parts(text);
  if (!digits) return text == "NaN" || text == "Infinity" || text == "-Infinity";
  return std::ranges::all_of(digits->whole, absl::ascii_isdigit) &&
         std::ranges::all_of(digits->fraction, absl::ascii_isdigit);
}

bool fits(std::string_view plain, int precision, int scale) {
  const auto digits = parts(without_trailing_zeros(plain));
  return digits && std::cmp_less_equal(digits->fraction.size(), scale) &&
         (digits->whole == "0" || std::cmp_less_equal(digits->whole.size(), precision - scale));
}

}  // namespace logwake::number
