#include "formats/messages/toast_guard.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "formats/debezium/placeholders.h"
#include "formats/stable_hash.h"

namespace logwake {
namespace {

constexpr std::size_t max_tracked_rows = 64;

// PostgreSQL moves values out of a row of more than 2,032 bytes. This leaves room for headers and padding.
constexpr std::size_t toast_threshold = 1900;

// An upper bound on the bytes that PostgreSQL stores for a value, before compression.
std::size_t stored_size(const tuple::MaybeCell& cell, const debezium::FieldFormat& format) {
  constexpr std::size_t word = 8;
  constexpr std::size_t header = 24;
  if (!cell) return header;
  const auto* text = std::get_if<std::string_view>(&*cell);
  if (text == nullptr) return word;
  if (!format.is_list) return text->size() + word;
  const auto elements = static_cast<std::size_t>(std::ranges::count(*text, ',')) + 1;
  switch (format.kind) {
    case Kind::boolean: return header + elements;
    case Kind::int16:
    case Kind::int32:
    case Kind::float32:
    case Kind::date: return header + (elements * word / 2);
    case Kind::int64:
    case Kind::float64:
    case Kind::time:
    case Kind::timestamp:
    case Kind::instant: return header + (elements * word);
    default: return header + (elements * word * 2) + text->size();
  }
}

// PostgreSQL moves the largest values out first. So a value can be toasted only if the row would still be too
// large with every larger value cut to its size.
bool may_be_toasted(const std::vector<tuple::MaybeCell>& cells, std::size_t column,
                    const MessageSchema& message_schema) {
  if (!cells[column] || cells[column] == Cell{}) return false;
  const auto own = stored_size(cells[column], message_schema.formats[column]);
  if (own * cells.size() <= toast_threshold) return false;
  std::size_t row = 0;
  for (const auto& [cell, format] : std::views::zip(cells, message_schema.formats))
    row += std::min(stored_size(cell, format), own);
  return row > toast_threshold;
}

std::uint64_t key_hash(const Change& change, const SourceSchema& schema) {
  return stable_hash(key_in(change.after.value_or(change.before.value_or("")), schema));
}

Error ambiguous_null(const std::string& column) {
  return {
      Remedy::intervene,
      fmt::format(R"(it has NULL for "{}", which Debezium also sends for a large value of that type that )"
                  "an update left alone",
                  column),
      "give the table REPLICA IDENTITY FULL and have Debezium take a new snapshot of it"};
}

}  // namespace

void ValueSizes::note(const Change& change, const MessageSchema& message_schema, bool changes_key) {
  if (change.op == Op::truncate || !message_schema.logged_schema) return;
  const auto& schema = *message_schema.logged_schema->schema;
  const auto key = key_hash(change, schema);
  if (!change.after) {
    if (!changes_key) rows_.erase(key);
    return;
  }
  const Column* column = schema.find(column_);
  tuple::split(*change.after, cells_);
  rows_[key] = column != nullptr && may_be_toasted(cells_, schema.index_of(column->id), message_schema);
}

std::optional<bool> ValueSizes::is_large(std::uint64_t key) const {
  const auto found = rows_.find(key);
  return found == rows_.end() ? std::nullopt : std::optional{found->second};
}

ToastGuard::ToastGuard(std::string_view text) {
  if (text.empty()) return;
  const auto stored = nlohmann::json::parse(text);
  for (const auto& [name, column] : stored.items()) {
    columns_[name] = {.rows = column.at("rows").get<std::set<std::uint64_t>>(),
                      .has_more_rows = column.at("more").get<bool>(),
                      .has_placeholder = column.at("placeholder").get<bool>()};
  }
}

std::string ToastGuard::text() const {
  nlohmann::json stored;
  for (const auto& [name, column] : columns_)
    stored[name] = {
        {"rows", column.rows}, {"more", column.has_more_rows}, {"placeholder", column.has_placeholder}};
  return columns_.empty() ? "" : stored.dump();
}

void ToastGuard::Tracked::add(std::uint64_t key) {
  if (rows.size() < max_tracked_rows) {
    rows.insert(key);
  } else {
    has_more_rows = true;
  }
}

void ToastGuard::note(const Change& change, const MessageSchema& message_schema, std::string_view other_key,
                      const SizesOf& sizes_of) {
  const auto& schema = *message_schema.logged_schema->schema;
  const auto key = key_hash(change, schema);
  if (change.op == Op::remove) {
    // The insert of a key change can come after its delete, and asks for the old key.
    if (!other_key.empty()) return;
    for (auto& column : columns_ | std::views::values) column.rows.erase(key);
    return;
  }
  const bool may_lack_values = (change.op == Op::update || !other_key.empty()) && !change.before;
  const auto old_key = other_key.empty() ? key : stable_hash(other_key);
  tuple::split(change.after.value_or(""), cells_);
  for (const auto place : message_schema.null_for_unchanged) {
    const auto& name = schema.columns[place].name;
    const bool is_null = cells_[place] == Cell{};
    const bool is_new_large = may_be_toasted(cells_, place, message_schema);
    if (cells_[place] && !is_new_large && !columns_.contains(name)) continue;
    Tracked& column = columns_[name];
    if (!cells_[place]) column = {.has_placeholder = true};
    if (column.has_placeholder) continue;

    const bool is_always_null =
        debezium::null_for_unchanged(message_schema.formats[place]) == debezium::NullForUnchanged::always;
    if (is_null && may_lack_values &&
        (column.rows.contains(old_key) ||
         (column.has_more_rows && sizes_of(name).is_large(old_key).value_or(is_always_null))))
      throw ambiguous_null(name);
    column.rows.erase(key);
    if (is_new_large) column.add(key);
  }
}

}  // namespace logwake
