#include "connectors/mysql/values/decimal.h"

#include <algorithm>
#include <array>

namespace logwake::mysql {

// Groups of nine digits lie on either side of the point, each in as few bytes as it needs. The first bit is
// set unless the number is negative, and then all are inverted.
std::string_view read_decimal(ByteReader& in, int precision, int scale, std::string& scratch) {
  constexpr int group = 9;
  constexpr std::array<unsigned, group + 1> bytes_for{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
  if (scale > precision || precision == 0) throw not_understood("a decimal with no digits");
  const bool negative = (ByteReader{in}.byte() & 0x80U) == 0;
  scratch = "-0";
  bool is_first = true;
  const auto read_group = [&](int digits) {
    if (digits == 0) return;
    const unsigned bits = 8 * bytes_for.at(static_cast<std::size_t>(digits));
    auto value = in.big(bits / 8) ^ (std::exchange(is_first, false) ? 1ULL << (bits - 1) : 0) ^
                 (negative ? (1ULL << bits) - 1 : 0);
    scratch.append(static_cast<std::size_t>(digits), '0');
    for (auto digit = scratch.rbegin(); digits-- > 0; value /= 10)
      *digit++ = static_cast<char>('0' + (value % 10));
  };
  read_group((precision - scale) % group);
  for (int left = precision - scale; left >= group; left -= group) read_group(group);
  const auto point = scratch.size();
  if (scale > 0) scratch += '.';
  for (int left = scale; left > 0; left -= group) read_group(std::min(left, group));

  auto start = std::min(scratch.find_first_not_of('0', 1), point - 1);
  if (negative && scratch.find_first_not_of("0.", 1) != std::string::npos) scratch[--start] = '-';
  return std::string_view{scratch}.substr(start);
}

}  // namespace logwake::mysql
