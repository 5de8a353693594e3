#include "rows/misspelling.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "formats/bson/from_json.h"
#include "formats/bson/projection.h"

namespace logwake {
namespace {

constexpr std::size_t shortest_with_any_typo = 5;

// A leading `_` marks a system's own field, and so counts.
std::string without_word_breaks(std::string_view name) {
  std::string letters;
  for (const char c : absl::StripAsciiWhitespace(name)) {
    if ((c != '_' && c != '-' && c != ' ') || letters.empty() || letters.back() == '_')
      letters += absl::ascii_tolower(static_cast<unsigned char>(c));
  }
  return letters;
}

bool is_digit_or_underscore(char c) { return c == '_' || absl::ascii_isdigit(static_cast<unsigned char>(c)); }

// Whether `field` would be written though no option names it. A field that differs from the exclusion only in
// case or spaces is left to `is_excluded`.
bool is_carried_unasked(const std::string& field, const std::string& exclusion,
                        const ColumnOptions& options) {
  const auto covers = [&](const std::string& path) { return field == path || field.starts_with(path + "."); };
  const bool differs_in_case =
      absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(field), absl::StripAsciiWhitespace(exclusion));
  if (std::ranges::any_of(hidden_paths(options), covers) || options.types.contains(field) ||
      (differs_in_case && options.exclude.contains(exclusion)))
    return false;
  return !options.columns ||
         (!options.columns->contains(field) && std::ranges::any_of(*options.columns, covers));
}

}  // namespace

std::set<std::string> hidden_paths(const ColumnOptions& options) {
  auto hidden = options.exclude;
  for (const auto& json : options.native.projections) {
    const auto paths = bson::projected_paths(bson::query_from_json(json).value_or(bson::Builder{}).view());
    for (const auto& path : paths.view()) {
      if (bson::is_exclusion_flag(path)) hidden.emplace(path.name());
    }
  }
  return hidden;
}

bool is_lookalike(std::string_view one, std::string_view other) {
  std::string longer = without_word_breaks(one);
  std::string shorter = without_word_breaks(other);
  if (longer.size() < shorter.size()) std::swap(longer, shorter);
  if (longer == shorter) return true;
  if (longer.size() > shorter.size() + 1 || longer.size() < 3 ||
      !std::ranges::equal(longer | std::views::filter(is_digit_or_underscore),
                          shorter | std::views::filter(is_digit_or_underscore)))
    return false;
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(longer, shorter).in1 - longer.begin());
  const bool is_long = longer.size() >= shortest_with_any_typo;
  if (longer.size() > shorter.size()) {
    const bool is_doubled = at > 0 && longer[at] == longer[at - 1];
    return (is_long || is_doubled) && longer.erase(at, 1) == shorter;
  }
  if (is_long && longer.substr(at + 1) == shorter.substr(at + 1)) return true;
  if (at + 1 < longer.size()) std::swap(longer[at], longer[at + 1]);
  return longer == shorter;
}

LookalikeFinder::LookalikeFinder(std::string path, const SourceSchema* schema,
                                 std::span<const Change> changes)
    : path_{std::move(path)} {
  for (const std::string_view name : absl::StrSplit(path_, '.'))
    parts_.push_back({.name = std::string{name}});
  if (schema != nullptr) {
    for (const auto& column : schema->columns) {
      if (is_lookalike(path_, column.name)) note(column.name);
    }
    return;
  }
  for (const auto& change : changes) {
    if (change.after) see(bson::Document{*change.after});
    if (change.before) see(bson::Document{*change.before});
    if (change.update_description) see_patch(bson::Document{*change.update_description});
  }
}

void LookalikeFinder::see(bson::Document document) { see_fields(document, 0, ""); }

// A description names its fields by paths, with array indexes in them.
void LookalikeFinder::see_patch(bson::Document description) {
  for (const auto& field : description.child("updatedFields")) {
    std::string prefix;
    std::size_t depth = 0;
    bool leads_there = true;
    for (const std::string_view name : absl::StrSplit(field.name(), '.')) {
      if (depth == parts_.size() || (depth > 0 && std::ranges::all_of(name, absl::ascii_isdigit))) continue;
      leads_there = leads_there && resembles(depth, name);
      absl::StrAppend(&prefix, depth++ == 0 ? "" : ".", name);
    }
    if (leads_there) see_inside(field, depth, prefix);
  }
}

std::optional<Error> LookalikeFinder::leak_error(const TableName& table, const ColumnOptions& options) const {
  const auto meant = std::ranges::find_if(
      lookalikes_, [&](const std::string& field) { return is_carried_unasked(field, path_, options); });
  if (meant == lookalikes_.end()) return std::nullopt;
  return Error{Remedy::intervene,
               fmt::format("{} has no field '{}' to leave out, and its '{}' would be written", table.text(),
                           path_, *meant),
               fmt::format("correct '{}' under {}, or keep '{}' by naming it under types:", path_,
                           options.exclude.contains(path_) ? "exclude:" : "projection:", *meant)};
}

bool LookalikeFinder::resembles(std::size_t depth, std::string_view name) {
  Part& part = parts_[depth];
  const auto [entry, is_new] = part.resemblances.try_emplace(name);
  if (is_new) entry->second = is_lookalike(part.name, name);
  return entry->second;
}

// `prefix` is the path of the value, which has `depth` parts.
void LookalikeFinder::see_inside(const bson::Element& value, std::size_t depth, const std::string& prefix) {
  if (depth == parts_.size()) {
    note(prefix);
  } else if (value.type() == BSON_TYPE_ARRAY) {
    for (const auto& element : value.document()) see_inside(element, depth, prefix);
  } else if (value.type() == BSON_TYPE_DOCUMENT) {
    see_fields(value.document(), depth, prefix + ".");
  }
}

void LookalikeFinder::see_fields(bson::Document document, std::size_t depth, const std::string& prefix) {
  for (const auto& field : document) {
    if (resembles(depth, field.name())) see_inside(field, depth + 1, absl::StrCat(prefix, field.name()));
  }
}

void LookalikeFinder::note(std::string found) {
  if (found == path_) {
    has_seen_path_ = true;
  } else {
    lookalikes_.insert(std::move(found));
  }
}

}  // namespace logwake
