#include "shape/tuples/hold.h"

#include <algorithm>
#include <array>

#include "formats/calendar.h"
#include "formats/cell_text.h"
#include "formats/list.h"

namespace logwake {
namespace {

std::optional<Cell> held_list(std::string_view text, Kind kind, const Limits& limits, std::string& scratch) {
  const auto elements = list::elements(text);
  if (!elements) return std::nullopt;
  list::Speller speller{kind};
  std::string parsed;
  for (const auto& element : *elements) {
    const auto cell = element ? parse_cell(*element, kind, parsed) : Cell{};
    if (!cell || !held(*cell, {kind}, limits, parsed)) return std::nullopt;
    speller.add(*cell);
  }
  return scratch = std::move(speller).finish();
}

}  // namespace

std::optional<Cell> held(const Cell& cell, Type type, const Limits& limits, std::string& scratch) {
  const auto* text = std::get_if<std::string_view>(&cell);
  switch (type.kind) {
    case Kind::date:
    case Kind::timestamp:
    case Kind::instant:
      if (text != nullptr) return std::nullopt;
      break;
    case Kind::time:
      if (limits.plain_values && cell == Cell{calendar::microseconds_a_day}) return std::nullopt;
      break;
    case Kind::decimal:
      if (limits.plain_values && text != nullptr && *text == "NaN") return std::nullopt;
      break;
    case Kind::list:
      if (limits.plain_values && text != nullptr) return held_list(*text, type.element, limits, scratch);
      break;
    default: break;
  }
  return cell;
}

bool can_misfit(Kind kind) {
  using enum Kind;
  return std::ranges::contains(std::array{date, timestamp, instant, time, decimal, list}, kind);
}

}  // namespace logwake
