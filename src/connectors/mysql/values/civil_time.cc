#include "connectors/mysql/values/civil_time.h"

#include <array>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "formats/calendar.h"

namespace logwake::mysql {
namespace {

constexpr unsigned fraction_bits = 24;

int bits_of(std::uint64_t word, unsigned first, unsigned count) {
  return static_cast<int>((word >> first) & ((1ULL << count) - 1));
}

}  // namespace

CivilTime CivilTime::parse(std::string_view text, Kind kind) {
  CivilTime civil{.negative = text.starts_with('-')};
  const std::array parts{&civil.year,   &civil.month,  &civil.day,        &civil.hour,
                         &civil.minute, &civil.second, &civil.microsecond};
  std::size_t part = kind == Kind::time ? 3 : 0;
  int digits = 0;
  int number = 0;
  for (const char c : text.substr(civil.negative ? 1 : 0, 26)) {
    if (c >= '0' && c <= '9' && digits < 6) {
      number = (number * 10) + (c - '0');
      ++digits;
    } else if (part + 1 < parts.size()) {
      *parts.at(part++) = std::exchange(number, 0);
      digits = 0;
    }
  }
  *parts.at(part) = number;
  for (; civil.microsecond != 0 && digits < 6; ++digits) civil.microsecond *= 10;
  return civil;
}

CivilTime CivilTime::of_packed_datetime(std::int64_t packed) {
  const auto word = static_cast<std::uint64_t>(packed) >> fraction_bits;
  const int months = bits_of(word, 22, 17);
  return {.year = months / 13,
          .month = months % 13,
          .day = bits_of(word, 17, 5),
          .hour = bits_of(word, 12, 5),
          .minute = bits_of(word, 6, 6),
          .second = bits_of(word, 0, 6),
          .microsecond = bits_of(static_cast<std::uint64_t>(packed), 0, fraction_bits)};
}

CivilTime CivilTime::of_packed_time(std::int64_t packed) {
  const auto size = packed < 0 ? 0 - static_cast<std::uint64_t>(packed) : static_cast<std::uint64_t>(packed);
  const auto word = size >> fraction_bits;
  return {.negative = packed < 0,
          .hour = bits_of(word, 12, 10),
          .minute = bits_of(word, 6, 6),
          .second = bits_of(word, 0, 6),
          .microsecond = bits_of(size, 0, fraction_bits)};
}

std::string CivilTime::date_text() const { return fmt::format("{:04}-{:02}-{:02}", year, month, day); }

std::string CivilTime::time_text(bool with_fraction) const {
  return fmt::format("{}{:02}:{:02}:{:02}{}", negative ? "-" : "", hour, minute, second,
                     with_fraction ? fmt::format(".{:06}", microsecond) : "");
}

Cell CivilTime::cell(Kind kind, std::string& scratch) const {
  const std::int64_t time = (((((hour * 60L) + minute) * 60) + second) * 1'000'000) + microsecond;
  if (kind == Kind::time) return !negative && hour < 24 ? Cell{time} : scratch = time_text(microsecond != 0);
  const auto date = std::chrono::year{year} / month / day;
  if (!date.ok())
    return scratch = kind == Kind::date ? date_text() : date_text() + " " + time_text(microsecond != 0);
  const std::int64_t days = std::chrono::sys_days{date}.time_since_epoch().count();
  return kind == Kind::date ? days : (days * calendar::microseconds_a_day) + time;
}

}  // namespace logwake::mysql
