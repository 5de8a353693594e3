#include "connectors/mysql/source/copy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <thread>

#include <absl/numeric/int128.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/log.h"
#include "connectors/mysql/source/table_lock.h"
#include "connectors/mysql/source/table_read.h"
#include "connectors/mysql/sql.h"
#include "formats/ephemeral_cipher.h"
#include "formats/number.h"
#include "formats/text.h"

namespace logwake::mysql {
namespace {

constexpr std::int64_t min_chunk_rows = 20'000;
constexpr std::int64_t chunks_a_worker = 2;
constexpr std::size_t first_piece_rows = 2000;
constexpr std::size_t max_piece_bytes = 9 << 20;

constexpr std::chrono::milliseconds monitor_interval{250};

// A chunk, which is stored as JSON. Its bounds are sort values as the server sent them, in base64.
struct KeyRange {
  std::vector<std::string> columns;  // Of the index.
  std::optional<std::string> from;   // These two bound its first column.
  std::optional<std::string> below;
  std::vector<std::string> after;  // The last row that was copied.

  static KeyRange parse(const Chunk& chunk) {
    const auto stored = nlohmann::json::parse(chunk);
    const auto bound = [&](const char* name) {
      return stored.contains(name) ? std::optional{decoded(stored.at(name))} : std::nullopt;
    };
    KeyRange range{.columns = stored.at("columns"), .from = bound("from"), .below = bound("below")};
    for (const auto& value : stored.at("after")) range.after.push_back(decoded(value));
    return range;
  }

  Chunk text() const {
    nlohmann::json stored{{"columns", columns}, {"after", nlohmann::json::array()}};
    if (from) stored["from"] = absl::Base64Escape(*from);
    if (below) stored["below"] = absl::Base64Escape(*below);
    for (const auto& value : after) stored["after"].push_back(absl::Base64Escape(value));
    return stored.dump();
  }

  static std::string decoded(const std::string& base64) {
    std::string bytes;
    std::ignore = absl::Base64Unescape(base64, &bytes);
    return bytes;
  }
};

// A stored range holds values of the index's columns, so it is sealed if one of those is excluded.
Chunk chunk_of(const KeyRange& range, const SourceSchema& schema) {
  const auto is_excluded = [&](const std::string& name) {
    const Column* column = schema.find(name);
    return column != nullptr && !schema.wants(column->id);
  };
  return std::ranges::any_of(range.columns, is_excluded) ? encrypt_for_process(range.text()) : range.text();
}

// Interpolates the two bytes that follow the common prefix of `low` and `high`.
std::string bytes_between(std::string_view low, std::string_view high, double share) {
  const auto shared = static_cast<std::size_t>(std::ranges::mismatch(low, high).in1 - low.begin());
  const auto word = [&](std::string_view text) {
    std::string two{text.substr(shared, 2)};
    two.resize(2);
    return (static_cast<unsigned char>(two[0]) * 256) + static_cast<unsigned char>(two[1]);
  };
  const auto middle = static_cast<int>(std::lerp(word(low), word(high), share));
  return std::string{low.substr(0, shared)} + static_cast<char>(middle / 256) +
         static_cast<char>(middle % 256);
}

// NULL where there is no way to guess.
std::string guess(const QueryColumn& column, const Cell& low, const Cell& high, double share) {
  const auto* first = std::get_if<std::int64_t>(&low);
  const auto* last = std::get_if<std::int64_t>(&high);
  if (first != nullptr && last != nullptr)
    return column.literal(static_cast<std::int64_t>(
        *first + absl::int128{share * static_cast<double>(absl::int128{*last} - *first)}));
  const auto* from = std::get_if<std::string_view>(&low);
  const auto* to = std::get_if<std::string_view>(&high);
  if (from == nullptr || to == nullptr) return "NULL";
  const Kind kind = column.type().kind;
  if (kind == Kind::decimal)
    return fmt::format("{:.0f}", std::lerp(number::parse<double>(*from).value_or(0),
                                           number::parse<double>(*to).value_or(0), share));
  auto bytes = bytes_between(*from, *to, share);
  if (kind == Kind::text) bytes = text::cleaned(bytes);
  return kind == Kind::text || kind == Kind::bytes ? column.literal(std::string_view{bytes}) : "NULL";
}

// Sort values that cut the first column of an index into about this many parts, in the server's own order.
//
// Guesses between its least and greatest value only say where to look. The bounds are values that the table
// has, and the server sorts them, so a bad guess costs balance and never a row.
std::vector<std::string> find_bounds(Server& server, const TableName& table, const QueryColumn& column,
                                     std::int64_t parts) {
  if (parts < 2 || column.sort_value() != column.selected() || column.sort_value() != column.name())
    return {};
  const auto first_from = [&](std::string_view condition, std::string_view direction) {
    return fmt::format("(SELECT {0} FROM {1} WHERE {2} ORDER BY {0} {3} LIMIT 1)", column.name(),
                       quote(table), condition, direction);
  };
  const auto connection = server.lease();
  const auto low = connection->query(first_from("TRUE", "ASC"));
  const auto high = connection->query(first_from("TRUE", "DESC"));
  if (low.empty() || high.empty()) return {};
  std::array<std::string, 2> scratch;
  const Cell least = column.decode(low[0][0], scratch[0]);
  const Cell greatest = column.decode(high[0][0], scratch[1]);

  std::vector<std::string> lookups;
  for (std::int64_t part = 1; part < parts; ++part)
    lookups.push_back(first_from(
        column.name() +
            " >= " + guess(column, least, greatest, static_cast<double>(part) / static_cast<double>(parts)),
        "ASC"));
  std::vector<std::string> bounds;
  for (const auto& row : connection->query(
           fmt::format("SELECT * FROM ({}) found ORDER BY 1", absl::StrJoin(lookups, " UNION "))))
    bounds.push_back(row[0]);
  return bounds;
}

// The comparison is written out column by column, as the optimizer makes no range of (a, b) > (1, 2).
std::string is_within(const KeyRange& range, const std::vector<QueryColumn>& order) {
  const auto compared = [&](std::size_t i, std::string_view sign, const std::string& sort_value) {
    return fmt::format("{} {} {}", order[i].name(), sign, order[i].sort_literal(sort_value));
  };
  std::string after;
  for (auto i = range.after.size(); i-- > 0;) {
    const auto greater = compared(i, ">", range.after[i]);
    after = after.empty()
                ? greater
                : fmt::format("({} OR ({} AND {}))", greater, compared(i, "=", range.after[i]), after);
  }
  if (after.empty()) after = range.from ? compared(0, ">=", *range.from) : "TRUE";
  return range.below ? after + " AND " + compared(0, "<", *range.below) : after;
}

void read_range(Server& server, const ReadRequest& table, TableRead& table_read, KeyRange range,
                PieceBuilder& pieces) {
  if (!std::ranges::contains(table_read.info()->indexes, range.columns, &IndexInfo::columns))
    throw StaleChunk{table.table.name};
  std::vector<QueryColumn> order;
  std::vector<std::size_t> sort_fields;
  for (const auto& name : range.columns)
    sort_fields.push_back(
        table_read.select(order.emplace_back(*table_read.info()->find(name), server).sort_value()));
  for (auto limit = std::min(first_piece_rows, table.piece_rows);;) {
    const auto query = table_read.query(fmt::format(
        "WHERE {} ORDER BY {} LIMIT {}", is_within(range, order),
        absl::StrJoin(range.columns, ", ", [](auto* out, const auto& name) { *out += quote(name); }), limit));
    std::size_t count = 0;
    range.after.resize(order.size());
    const bool ended = server.lease()->for_each_row(query, [&](const RawRow& row) {
      table_read.decode(row, pieces);
      pieces.append();
      const bool is_last = ++count == limit || pieces.bytes() >= max_piece_bytes;
      for (std::size_t i = 0; is_last && i < sort_fields.size(); ++i)
        range.after[i] = row[sort_fields[i]].value_or("");
      return count == limit || !is_last;
    });
    const bool is_done = ended && count < limit;
    if (!pieces.hand_over(is_done ? std::nullopt : std::optional{chunk_of(range, *table.schema)}) || is_done)
      return;
    limit = pieces.next_query_size(count);
  }
}

// If a statement waits for our read, a second read of the table queues behind it, and a second lock behind a
// waiting write. Seeing that needs no privilege.
bool blocks_others(Server& server, Connection& monitor, const TableName& table, bool is_locked) {
  if (is_locked) {
    const bool is_free = try_lock_against_writes(server, monitor, table);
    if (is_free) monitor.query("UNLOCK TABLES");
    return !is_free;
  }
  try {
    require_readable_now(server, table);
    return false;
  } catch (const Error& error) {
    if (error.remedy() != Remedy::postpone) throw;
    return true;
  }
}

// Returns whether it has ended the read.
bool cancel_if_blocking(const std::stop_token& stop, Server& server, const TableName& table,
                        const Connection& reader, const Connection* locker) {
  try {
    std::unique_ptr<Connection> monitor;
    for (sleep_for(monitor_interval, stop); !stop.stop_requested(); sleep_for(monitor_interval, stop)) {
      if (!monitor) monitor = server.open();
      if (!blocks_others(server, *monitor, table, locker != nullptr)) continue;
      log::warn(table, "giving way to a session that waits for it");
      // The reader goes first, so that it cannot finish after the lock is gone.
      server.lease()->query(fmt::format("KILL {}", reader.id()));
      if (locker != nullptr) server.lease()->query(fmt::format("KILL {}", locker->id()));
      return true;
    }
  } catch (const Error& error) {
    log::warn(table, fmt::format("cannot tell whether its read blocks anybody: {}", error.what()));
  }
  return false;
}

// Reads a whole table in one long query. If another session has to wait for it, the read is ended.
//
// With `head`, the read is as of exactly one position: the table is locked against writes while both are
// taken.
void read_whole(Server& server, TableRead& table_read, BinlogHead* head, PieceBuilder& pieces) {
  const TableInfo& table = *table_read.info();
  const auto reader = server.lease();
  reader->retire();
  Pool<Connection>::Lease locker;
  std::optional<CopyStart> cut;
  if (head != nullptr) {
    locker = server.lease();
    locker->retire();
    if (!try_lock_against_writes(server, *locker, table.name)) throw table_is_locked(server, table.name);
    reader->query("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    cut = CopyStart{.position = head->read().text()};
    // The other engines have no snapshots.
    if (table.engine == "InnoDB") locker.reset();
  }
  pieces.set_blocks_writers(locker != nullptr);
  bool has_given_way = false;
  try {
    const std::jthread monitor{[&](const std::stop_token& stop) {
      has_given_way = cancel_if_blocking(stop, server, table.name, *reader, locker.get());
    }};
    const bool ended = reader->for_each_row(table_read.query(""), [&](const RawRow& row) {
      table_read.decode(row, pieces);
      pieces.append();
      return pieces.hand_over_if_full(cut);
    });
    if (!ended) return;
  } catch (const ServerError&) {
    if (!has_given_way) throw;
    throw Error{
        Remedy::postpone,
        table.name.text() + " has to be read in one go, and that read gave way to another session",
        locker
            ? fmt::format("give it a primary key, or run this in the source: ALTER TABLE {} ENGINE = InnoDB;",
                          quote(table.name))
            : "wait for that session's statement to end"};
  }
  locker.reset();
  pieces.hand_over(std::nullopt, cut);
}

// `info` is null if there is no such table.
CopyPlan split_table(Server& server, const ReadRequest& table, const TableInfo* info, std::int64_t rows,
                     int workers) {
  const TableName& name = table.table.name;
  CopyPlan plan{.chunks = {whole_table}, .estimated_rows = rows, .is_resumable = false};
  if (info == nullptr) return plan;
  const auto index = std::ranges::find_if(info->indexes, &IndexInfo::gives_order);
  if (index == info->indexes.end() || table.schema->key.empty()) return plan;

  plan.is_resumable = true;
  plan.chunks.clear();
  KeyRange range{.columns = index->columns};
  try {
    const auto parts = std::min(plan.estimated_rows / min_chunk_rows, workers * chunks_a_worker);
    for (const auto& bound :
         find_bounds(server, name, {*info->find(index->columns.front()), server}, parts)) {
      range.below = bound;
      plan.chunks.push_back(chunk_of(range, *table.schema));
      range.from = std::exchange(range.below, std::nullopt);
    }
  } catch (const ServerError& error) {
    if (!error.is_not_found()) throw;
  }
  plan.chunks.push_back(chunk_of(range, *table.schema));
  return plan;
}

}  // namespace

std::map<std::string, CopyPlan> split_tables(Server& server, std::span<const ReadRequest> tables,
                                             int workers) {
  std::vector<TableName> names;
  std::vector<std::string> estimates;
  for (const auto& table : tables) {
    const TableName& name = names.emplace_back(table.table.name);
    estimates.push_back(fmt::format(
        "SELECT MAX(TABLE_ROWS) FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
        text_literal(name.space), text_literal(name.name)));
  }
  const auto infos = read_readable_tables(server, names);
  const auto sizes = server.lease()->query_all(estimates);
  std::map<std::string, CopyPlan> plans;
  for (const auto& [table, size] : std::views::zip(tables, sizes)) {
    const auto info = std::ranges::find(infos, table.table.name, &TableInfo::name);
    plans[table.table.id] = split_table(server, table, info == infos.end() ? nullptr : &*info,
                                        number::parse<std::int64_t>(size.at(0).at(0)).value_or(0), workers);
  }
  return plans;
}

void scan_chunk(Server& server, const ReadRequest& table, const Chunk& chunk, BinlogHead* head,
                const std::function<bool(const Piece&)>& take) {
  const auto range = decrypt_for_process(chunk);
  if (!range) throw StaleChunk{table.table.name};
  TableRead table_read{server, table};
  PieceBuilder pieces{table, take};
  try {
    if (table_read.info() == nullptr) {
      pieces.hand_over(std::nullopt);
    } else if (table_read.is_outdated()) {
      throw StaleChunk{table.table.name};
    } else if (chunk == whole_table) {
      read_whole(server, table_read, table.schema->key.empty() ? head : nullptr, pieces);
    } else {
      read_range(server, table, table_read, KeyRange::parse(*range), pieces);
    }
  } catch (const ServerError& error) {
    if (!error.is_not_found()) throw;
    throw StaleChunk{table.table.name};
  }
}

}  // namespace logwake::mysql
