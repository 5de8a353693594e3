#include "formats/cell_text.h"

#include <gtest/gtest.h>

namespace logwake {
namespace {

std::optional<std::string> printed_again(std::string_view text, Kind kind) {
  std::string scratch;
  return parse_cell(text, kind, scratch).transform([&](const Cell& cell) {
    return cell_to_text(cell, kind);
  });
}

TEST(CellText, AUuidIsExactlyThirtyTwoHexDigits) {
  constexpr auto uuid = "01234567-89ab-cdef-fedc-ba9876543210";
  for (const auto* text : {uuid, "0123456789ABCDEFFEDCBA9876543210"})
    EXPECT_EQ(printed_again(text, Kind::uuid), uuid);
  for (const auto* text : {"", "0123456789abcdeffedcba987654321", "0123456789abcdeffedcba98765432100",
                           "0123456789abcdeffedcba987654321g", "0123456789abcdeffedcba987654321:"})
    EXPECT_EQ(printed_again(text, Kind::uuid), std::nullopt) << text;
}

TEST(CellText, ADateOfAnyYearReadsBackIfTheCalendarHasIt) {
  for (const auto* text : {"2000-02-29", "0000-02-29", "-004713-11-24", "+5874897-12-31", "+032800-02-29"})
    EXPECT_EQ(printed_again(text, Kind::date), text);
  for (const auto* text : {"1900-02-29", "+032900-02-29", "2026-00-01", "2026-257-01", "2026-01-257"})
    EXPECT_EQ(printed_again(text, Kind::date), std::nullopt) << text;
}

}  // namespace
}  // namespace logwake
