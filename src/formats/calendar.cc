#include "formats/calendar.h"

#include <array>
#include <charconv>
#include <chrono>
#include <iterator>

#include <absl/strings/strip.h>
#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/compile.h>

namespace logwake::calendar {
namespace {

constexpr std::int64_t million = 1'000'000;
constexpr std::size_t fraction_digits = 6;
constexpr std::int64_t years_an_era = 400;
constexpr std::int64_t days_an_era = 146'097;
constexpr absl::CivilDay epoch{1970, 1, 1};

// Reads digits, and then `separator` if there is one to read.
bool take(std::string_view& text, std::uint32_t& number, std::string_view separator = {}) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  text = {end, text.end()};
  return error == std::errc{} && absl::ConsumePrefix(&text, separator);
}

std::optional<std::int64_t> take_date(std::string_view& text) {
  const bool before_christ = absl::ConsumeSuffix(&text, " BC");
  const bool negative = absl::ConsumePrefix(&text, "-");
  absl::ConsumePrefix(&text, "+");
  std::uint32_t digits = 0;
  std::uint32_t month = 0;
  std::uint32_t day = 0;
  if (!take(text, digits, "-") || !take(text, month, "-") || !take(text, day)) return std::nullopt;
  const std::int64_t year =
      (negative || before_christ ? -std::int64_t{digits} : digits) + (before_christ ? 1 : 0);
  // The standard's years end at 32,767, but the calendar repeats after each era.
  const std::chrono::year_month_day date{std::chrono::year{static_cast<int>(year % years_an_era)},
                                         std::chrono::month{month}, std::chrono::day{day}};
  if (std::max(month, day) > 31 || !date.ok()) return std::nullopt;
  return std::chrono::sys_days{date}.time_since_epoch().count() + (year / years_an_era * days_an_era);
}

}  // namespace

void append_date(std::string& out, std::int64_t days) {
  const auto date = epoch + days;
  std::array<char, 32> text{};
  char* end = date.year() >= 0 && date.year() <= 9999
                  ? fmt::format_to(text.data(), FMT_COMPILE("{:04}"), date.year())
                  : fmt::format_to(text.data(), "{:+07}", date.year());
  out.append(text.data(), fmt::format_to(end, FMT_COMPILE("-{:02}-{:02}"), date.month(), date.day()));
}

void append_time(std::string& out, std::int64_t microseconds) {
  const auto seconds = microseconds / million;
  const auto fraction = microseconds % million;
  std::array<char, 32> text{};
  char* end = fmt::format_to(text.data(), FMT_COMPILE("{:02}:{:02}:{:02}"), seconds / 3600, seconds / 60 % 60,
                             seconds % 60);
  if (fraction != 0)
    end = fmt::format_to(end, FMT_COMPILE(".{:06}"), fraction) - (fraction % 1000 == 0 ? 3 : 0);
  out.append(text.data(), end);
}

void append_moment(std::string& out, Moment moment) {
  auto days = static_cast<std::int64_t>(moment / microseconds_a_day);
  if (Moment{days} * microseconds_a_day > moment) --days;
  append_date(out, days);
  out += 'T';
  append_time(out, static_cast<std::int64_t>(moment - (Moment{days} * microseconds_a_day)));
}

std::optional<std::int64_t> parse_date(std::string_view text) {
  const auto days = take_date(text);
  return text.empty() ? days : std::nullopt;
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  std::uint32_t hour = 0;
  std::uint32_t minute = 0;
  std::uint32_t second = 0;
  std::uint32_t fraction = 0;
  if (!take(text, hour, ":") || !take(text, minute, ":") || !take(text, second)) return std::nullopt;
  if (absl::ConsumePrefix(&text, ".")) {
    const auto digits = text.size();
    if (digits > fraction_digits || !take(text, fraction)) return std::nullopt;
    for (auto place = digits; place < fraction_digits; ++place) fraction *= 10;
  }
  if (!text.empty() || hour > 24 || minute > 59 || second > 59) return std::nullopt;
  return (((((hour * 60L) + minute) * 60) + second) * million) + fraction;
}

std::optional<Moment> parse_moment(std::string_view text) {
  const auto days = take_date(text);
  if (!days || (!absl::ConsumePrefix(&text, " ") && !absl::ConsumePrefix(&text, "T"))) return std::nullopt;
  if (!absl::ConsumeSuffix(&text, "+00")) absl::ConsumeSuffix(&text, "Z");
  return parse_time(text).transform([&](auto time) { return (Moment{*days} * microseconds_a_day) + time; });
}

void append_instant(std::string& out, std::int64_t milliseconds) {
  const auto fraction = ((milliseconds % 1000) + 1000) % 1000;
  append_moment(out, (Moment{milliseconds} - fraction) * 1000);
  fmt::format_to(std::back_inserter(out), FMT_COMPILE(".{:03}Z"), fraction);
}

std::optional<std::int64_t> parse_instant(std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, absl::StripPrefix(text, "+"), &time, nullptr)) return std::nullopt;
  return absl::ToUnixMillis(time);
}

}  // namespace logwake::calendar
