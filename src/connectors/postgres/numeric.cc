#include "connectors/postgres/numeric.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "connectors/postgres/big_endian.h"
#include "formats/number.h"

namespace logwake::postgres {
namespace {

constexpr std::size_t group = 4;  // Decimal digits in one of PostgreSQL's.
constexpr std::size_t header_words = 4;
constexpr std::uint16_t positive = 0x0000;
constexpr std::uint16_t negative = 0x4000;
constexpr std::uint16_t not_a_number = 0xc000;
constexpr std::uint16_t infinity = 0xd000;
constexpr std::uint16_t negative_infinity = 0xf000;

std::size_t groups(std::string_view digits) { return (digits.size() + group - 1) / group; }

void put_header(ByteBuffer& out, std::size_t count, std::size_t whole_groups, std::uint16_t sign,
                std::size_t scale) {
  put(out, static_cast<std::int32_t>((header_words + count) * sizeof(std::uint16_t)));
  put(out, static_cast<std::uint16_t>(count));
  put(out, static_cast<std::int16_t>(whole_groups - 1));
  put(out, sign);
  put(out, static_cast<std::uint16_t>(scale));
}

}  // namespace

// The server strips zeros at either end.
void encode_numeric(ByteBuffer& out, std::string_view plain) {
  const auto parts = number::parts(plain);
  if (!parts) {
    const auto unbounded = plain.starts_with('-') ? negative_infinity : infinity;
    put_header(out, 0, 1, plain == "NaN" ? not_a_number : unbounded, 0);
    return;
  }
  const auto& [is_negative, whole, fraction] = *parts;
  put_header(out, groups(whole) + groups(fraction), groups(whole), is_negative ? negative : positive,
             fraction.size());
  // The first group is padded on the left, and the last on the right.
  std::size_t filled = (groups(whole) * group) - whole.size();
  int value = 0;
  const auto add = [&](char digit) {
    value = (value * 10) + (digit - '0');
    if (++filled % group == 0) put(out, static_cast<std::int16_t>(std::exchange(value, 0)));
  };
  std::ranges::for_each(whole, add);
  std::ranges::for_each(fraction, add);
  while (filled % group != 0) add('0');
}

std::string_view decode_numeric(std::string_view bytes, std::string& scratch) {
  const int count = take<std::uint16_t>(bytes);
  const int weight = take<std::int16_t>(bytes);
  const auto sign = take<std::uint16_t>(bytes);
  const int scale = take<std::uint16_t>(bytes);
  if (sign == not_a_number) return "NaN";
  if (sign == infinity) return "Infinity";
  if (sign == negative_infinity) return "-Infinity";
  if (bytes.size() < static_cast<std::size_t>(count) * sizeof(std::uint16_t)) throw_cut_short();

  // Room for a sign, then the whole groups, the point, and the groups of the fraction.
  const int whole_groups = std::max(weight + 1, 1);
  const int fraction_groups = (scale + 3) / 4;
  scratch.resize(
      std::max(scratch.size(), 2 + (static_cast<std::size_t>(whole_groups + fraction_groups) * group)));
  char* start = scratch.data() + 1;
  char* const point = start + (static_cast<std::size_t>(whole_groups) * group);
  char* at = start;
  for (int place = whole_groups - 1; place >= -fraction_groups; --place) {
    const unsigned value = place <= weight && place > weight - count ? take<std::uint16_t>(bytes) : 0;
    at[0] = static_cast<char>('0' + (value / 1000));
    at[1] = static_cast<char>('0' + (value / 100 % 10));
    at[2] = static_cast<char>('0' + (value / 10 % 10));
    at[3] = static_cast<char>('0' + (value % 10));
    at += group;
    if (at == point) *at++ = '.';
  }
  while (start + 1 < point && *start == '0') ++start;
  if (sign == negative) *--start = '-';
  return {start, scale > 0 ? point + 1 + scale : point};
}

}  // namespace logwake::postgres
