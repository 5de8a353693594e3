#include "connectors/postgres/sink/reader.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "connectors/postgres/big_endian.h"
#include "connectors/postgres/binary_format.h"
#include "connectors/postgres/column_types.h"
#include "connectors/postgres/sink/catalog.h"
#include "connectors/postgres/sink/write_statements.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

constexpr std::size_t page_bytes = 4 << 20;
constexpr std::size_t max_page_bytes = 8 << 20;
constexpr std::size_t max_page_rows = 16'384;
constexpr std::size_t first_page_rows = 64;  // Nothing is known yet of the rows' size.
constexpr std::int64_t counted_blocks = 16'384;

// Where a read goes on: how many rows to ask for, and the last row's bounds in binary.
struct PageCursor {
  std::size_t rows = 0;
  std::uint32_t heap = 0;  // Of a table with no key.
  std::vector<std::string_view> key;

  static PageCursor decode(std::string_view text) {
    PageCursor cursor{.rows = take<std::size_t>(text), .heap = take<std::uint32_t>(text)};
    while (!text.empty()) cursor.key.push_back(take_bytes(text, take<std::size_t>(text)));
    return cursor;
  }

  std::string encode() const {
    std::string text;
    put(text, rows);
    put(text, heap);
    for (const auto value : key) {
      put(text, value.size());
      text += value;
    }
    return text;
  }
};

// What orders the pages: the key or, where there is none, each row's ctid.
struct PageOrder {
  std::vector<std::string> bounds;  // A page's last row gives these values to the next, as its parameters.
  std::string beyond;               // Holds for the rows after them.
  std::string clause;
};

// A user's type may have no binary form, so its bound travels as text.
PageOrder order_by_key(const SinkTable& table) {
  const auto key = table.schema().key();
  PageOrder order;
  std::vector<std::string> operands;
  std::vector<std::string> parameters;
  for (const auto& column : key) {
    const auto* type = table.user_type(column);
    operands.push_back(table.operand(column));
    order.bounds.push_back(type == nullptr ? operands.back() : output_text(operands.back()));
    parameters.push_back(fmt::format("${}::{}", operands.size(),
                                     type == nullptr ? declared_type(column) : "text::" + type->base));
  }
  order.clause = "ORDER BY " + absl::StrJoin(operands, ", ");
  if (std::ranges::all_of(key, [&](const Column& column) { return table.comparison(column, ">") == ">"; })) {
    order.beyond = fmt::format("({}) > ({})", absl::StrJoin(operands, ", "), absl::StrJoin(parameters, ", "));
    return order;
  }
  // A comparison of rows takes all of its operators from one schema.
  for (std::size_t i = key.size(); i-- > 0;) {
    const auto compared = [&](std::string_view symbol) {
      return fmt::format("{} {} {}", operands[i], table.comparison(key[i], symbol), parameters[i]);
    };
    order.beyond = order.beyond.empty()
                       ? compared(">")
                       : fmt::format("{} AND ({} OR {})", compared(">="), compared(">"), order.beyond);
  }
  return order;
}

// Returns the room that the row takes.
std::size_t decode_row(const Result& result, int row, const SinkSchema& schema, RowsBuilder& rows) {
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

Page read_rows(Session& session, const SinkTable& table, const std::string& from, const Subset* subset,
               const PageOrder& order, const PageCursor& cursor) {
  const SinkSchema& schema = table.schema();
  const Statement wanted = subset != nullptr
                               ? select_rows(table, subset->columns, subset->values, cursor.key.size() + 1)
                               : Statement{};
  auto parameters = cursor.key;
  parameters.append_range(wanted.parameters);
  auto condition = subset != nullptr ? table.matches(wanted.sql, subset->columns) : "true";
  if (!cursor.key.empty()) condition += " AND " + order.beyond;
  const auto values = absl::StrJoin(
      schema.columns, ", ", [&](std::string* out, const Column& column) { *out += table.on_wire(column); });
  const auto sql = fmt::format("SELECT {}, {} FROM {} t WHERE {} {} LIMIT {}", values,
                               absl::StrJoin(order.bounds, ", "), from, condition, order.clause, cursor.rows);

  RowsBuilder rows;
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::vector<std::string> last_key(order.bounds.size());
  session.query_in_parts(sql, parameters, [&](const Result& fetched) {
    // Rows that turn out larger than those before are let go, and asked for again.
    if (bytes > max_page_bytes || fetched.size() == 0) return;
    for (int row = 0; row < fetched.size(); ++row, ++count) bytes += decode_row(fetched, row, schema, rows);
    for (std::size_t i = 0; i < last_key.size(); ++i) {
      last_key[i] = fetched.view(fetched.size() - 1, static_cast<int>(schema.columns.size() + i));
    }
  });
  if (count < cursor.rows && bytes <= max_page_bytes) return {.rows = rows.finish()};
  const PageCursor next{.rows = std::clamp(page_bytes * count / bytes, 1UZ, max_page_rows),
                        .heap = cursor.heap,
                        .key = {std::from_range, last_key}};
  return {.rows = rows.finish(), .rest = next.encode()};
}

// A ctid is a place in one heap only, so partitions and children are read one after another.
Page read_keyless_rows(Session& session, const SinkTable& table, const Subset* subset, PageCursor cursor) {
  const auto heaps = row_scope_of(session, table.schema().table).heaps;
  auto heap = heaps.lower_bound(cursor.heap);
  if (heap == heaps.end()) return {.rows = Rows{}};
  if (heap->first != cursor.heap || cursor.key.empty()) cursor.key = {std::string_view{"\0\0\0\0\0\0", 6}};
  cursor.heap = heap->first;
  // A scan of a range of ctids is in their order already, which the planner does not know.
  session.run("SET LOCAL max_parallel_workers_per_gather = 0");
  Page page = read_rows(session, table, "ONLY " + heap->second, subset,
                        {.bounds = {"t.ctid"}, .beyond = "t.ctid > $1::tid"}, cursor);
  if (!page.rest && ++heap != heaps.end())
    page.rest = PageCursor{.rows = first_page_rows, .heap = heap->first}.encode();
  return page;
}

std::int64_t blocks_of(Connection& connection, const RowScope& scope) {
  return connection
      .query(R"(SELECT coalesce(sum(pg_relation_size(heap)), 0)::bigint / current_setting('block_size')::int
                FROM unnest($1::oid[]) heap)",
             {fmt::format("{{{}}}", fmt::join(scope.heaps | std::views::keys, ","))})
      .number<std::int64_t>();
}

}  // namespace

Page read_page(Session& session, const Store& store, const SinkSchema& schema, const std::string& after,
               const Subset* subset) {
  // The lock comes before the snapshot, which could otherwise find a rewritten table empty.
  const auto opened = session.query_all(std::to_array<Statement>(
      {{"BEGIN ISOLATION LEVEL REPEATABLE READ"},
       {Session::wait_for_locks},
       {.sql = fmt::format("LOCK {} IN ACCESS SHARE MODE", quote(schema.table)), .is_repeated = false},
       store.entry(position_entry),
       ask_for_facts(schema.table)}));
  const SinkTable table{session, schema, facts_in(opened.back())};
  const PageCursor cursor = after.empty() ? PageCursor{.rows = first_page_rows} : PageCursor::decode(after);
  Page page = schema.key().empty()
                  ? read_keyless_rows(session, table, subset, cursor)
                  : read_rows(session, table, table.scope(), subset, order_by_key(table), cursor);
  page.position_entry = opened[3].text();
  session.run("COMMIT");
  return page;
}

RowCount count_rows(Connection& connection, const TableName& table, std::span<const Column> columns) {
  const auto scope = row_scope_of(connection, table);
  const double share = std::min(1.0, static_cast<double>(counted_blocks) /
                                         static_cast<double>(std::max(blocks_of(connection, scope), 1L)));
  std::string values = "0";
  for (const auto& column : columns) values += fmt::format(" + count({})", quote(column.name));
  const auto counts = connection.query(
      fmt::format("SELECT round(count(*) / {0}), round(({1}) / {0}) FROM {2} TABLESAMPLE SYSTEM ({0} * 100)",
                  share, values, scope.sql));
  return {
      .rows = std::stol(counts.text(0, 0)), .values = std::stol(counts.text(0, 1)), .estimated = share < 1};
}

}  // namespace logwake::postgres
