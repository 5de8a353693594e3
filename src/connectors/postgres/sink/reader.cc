#include "connectors/postgres/sink/reader.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "connectors/postgres/binary.h"
#include "connectors/postgres/columns.h"
#include "connectors/postgres/sink/check.h"
#include "connectors/postgres/sink/writer.h"
#include "connectors/postgres/sql.h"
#include "connectors/postgres/wire.h"

namespace logwake::postgres {
namespace {

constexpr std::size_t page_bytes = 4 << 20;
constexpr std::size_t max_page_bytes = 8 << 20;
constexpr std::size_t max_page_rows = 16'384;
constexpr std::size_t first_page_rows = 64;  // Nothing is known yet of the rows' size.
constexpr std::int64_t counted_blocks = 16'384;

// Where a read goes on: how many rows to ask for, and the last key's values in binary.
struct Place {
  std::size_t rows = 0;
  std::vector<std::string_view> key;

  static Place decode(std::string_view text) {
    Place place{.rows = take<std::size_t>(text)};
    while (!text.empty()) {
      const auto size = take<std::size_t>(text);
      place.key.push_back(std::exchange(text, text.substr(size)).substr(0, size));
    }
    return place;
  }

  std::string encode() const {
    std::string text;
    put(text, rows);
    for (const auto value : key) {
      put(text, value.size());
      text += value;
    }
    return text;
  }
};

std::int64_t blocks_of(Connection& connection, const TableName& table) {
  return std::stol(
      connection
          .query("SELECT pg_relation_size($1::regclass) / current_setting('block_size')::int", {quote(table)})
          .text());
}

// What orders the pages: the key or, where there is none, each row's place in the table.
struct Order {
  std::string columns;
  std::string bounds;
  std::size_t width;
};

Order order_of(const Schema& schema) {
  const auto key = schema.key();
  if (key.empty()) return {.columns = "ctid", .bounds = "$1::tid", .width = 1};
  std::vector<std::string> names;
  std::vector<std::string> bounds;
  for (const auto& column : key) {
    names.push_back("t." + quote(column.name));
    bounds.push_back(fmt::format("${}::{}", bounds.size() + 1, declared_type(column)));
  }
  return {.columns = absl::StrJoin(names, ", "), .bounds = absl::StrJoin(bounds, ", "), .width = key.size()};
}

std::string select_list(const Schema& schema) {
  return absl::StrJoin(schema.columns, ", ", [](std::string* out, const Column& column) {
    *out += to_wire(column, quote(column.name));
  });
}

// Returns the room that the row takes.
std::size_t decode_row(const Result& result, int row, const Schema& schema, RowsBuilder& rows) {
  std::string scratch;
  std::size_t bytes = schema.columns.size() * sizeof(std::int64_t);
  for (std::size_t column = 0; column < schema.columns.size(); ++column) {
    if (result.is_null(row, static_cast<int>(column))) continue;
    const auto value = result.view(row, static_cast<int>(column));
    rows.set(column, decode_cell(value, wire_kind(schema.columns[column]), scratch));
    bytes += value.size();
  }
  rows.end_row();
  return bytes;
}

Page read_rows(Session& session, const Schema& schema, std::string condition, const std::string& after) {
  const auto order = order_of(schema);
  const bool keyless = schema.key().empty();
  Place place = after.empty() ? Place{.rows = first_page_rows} : Place::decode(after);
  if (after.empty() && keyless) place.key = {std::string_view{"\0\0\0\0\0\0", 6}};
  if (!place.key.empty()) condition += fmt::format(" AND ({}) > ({})", order.columns, order.bounds);
  // A scan of a range of places is in their order already, which the planner does not know.
  if (keyless) session.run("SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0");
  const auto sql =
      fmt::format("SELECT {}, {} FROM {} t WHERE {} {} LIMIT {}", select_list(schema), order.columns,
                  quote(schema.table), condition, keyless ? "" : "ORDER BY " + order.columns, place.rows);

  RowsBuilder rows{schema.columns};
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::vector<std::string> last_key(order.width);
  session.stream(sql, place.key, [&](const Result& chunk) {
    // Rows that turn out larger than those before are let go, and asked for again.
    if (bytes > max_page_bytes || chunk.size() == 0) return;
    for (int row = 0; row < chunk.size(); ++row, ++count) bytes += decode_row(chunk, row, schema, rows);
    for (std::size_t i = 0; i < order.width; ++i) {
      last_key[i] = chunk.view(chunk.size() - 1, static_cast<int>(schema.columns.size() + i));
    }
  });
  if (count < place.rows && bytes <= max_page_bytes) return {.rows = rows.finish()};
  const Place next{.rows = std::clamp(page_bytes * count / bytes, 1UZ, max_page_rows),
                   .key = {std::from_range, last_key}};
  return {.rows = rows.finish(), .rest = next.encode()};
}

}  // namespace

Page read_page(Session& session, const Store& store, const Schema& schema, const std::string& after,
               const Subset* subset) {
  // The lock comes before the snapshot, which could otherwise find a rewritten table empty.
  session.run(fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK {} IN ACCESS SHARE MODE",
                          quote(schema.table)));
  if (const auto problem = altered_by_hand(session, schema)) throw Error{*problem};
  const auto condition = subset == nullptr
                             ? "true"
                             : fmt::format("({}) IN ({})", name_list(subset->columns),
                                           stage_rows(session, subset->columns, subset->values));
  Page page = read_rows(session, schema, condition, after);
  page.position_entry = store.entry(session, position_entry);
  session.run("COMMIT");
  return page;
}

Census count_rows(Connection& connection, const TableName& table, std::span<const Column> columns) {
  const double share = std::min(1.0, static_cast<double>(counted_blocks) /
                                         static_cast<double>(std::max(blocks_of(connection, table), 1L)));
  std::string values = "0";
  for (const auto& column : columns) values += fmt::format(" + count({})", quote(column.name));
  const auto counts = connection.query(
      fmt::format("SELECT round(count(*) / {0}), round(({1}) / {0}) FROM {2} TABLESAMPLE SYSTEM ({0} * 100)",
                  share, values, quote(table)));
  return {
      .rows = std::stol(counts.text(0, 0)), .values = std::stol(counts.text(0, 1)), .estimated = share < 1};
}

}  // namespace logwake::postgres
