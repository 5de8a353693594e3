#include "engine/polling/digest_cache.h"

#include <fmt/format.h>

#include "base/error.h"

namespace logwake {
namespace {

// `mark` is the last pass that met the row, and while loading its ordinal, negated.
constexpr auto create_digests = R"(
  PRAGMA journal_mode = OFF;
  PRAGMA cache_size = -32768;
  CREATE TABLE digests (number integer, key blob, digest integer, mark integer, PRIMARY KEY (number, key)) WITHOUT ROWID;
  BEGIN)";

std::int64_t as_signed(std::uint64_t bits) { return static_cast<std::int64_t>(bits); }

}  // namespace

DigestCache::DigestCache() {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2("", &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(handle);
  checked(status);
  checked(sqlite3_exec(handle, create_digests, nullptr, nullptr, nullptr));
  load_ = prepare(R"(INSERT INTO digests VALUES (?1, ?2, ?3, ?4)
                     ON CONFLICT DO UPDATE SET digest = ?3, mark = ?4 WHERE ?4 <= mark)");
  confirm_ = prepare("UPDATE digests SET mark = ?4 WHERE number = ?1 AND key = ?2 AND digest = ?3");
  update_ = prepare("UPDATE digests SET digest = ?3, mark = ?4 WHERE number = ?1 AND key = ?2");
  remove_ = prepare("DELETE FROM digests WHERE number = ?1 AND key = ?2 AND mark < ?3");
}

void DigestCache::clear(int table) { run(prepare("DELETE FROM digests WHERE number = ?"), {table}); }

void DigestCache::load(int table, std::string_view key, std::optional<std::uint64_t> digest,
                       std::uint64_t ordinal) {
  run(load_, {table, key, digest ? Value{as_signed(*digest)} : Value{}, -as_signed(ordinal)});
}

void DigestCache::finish_loading(int table, std::uint64_t truncated_at) {
  run(prepare("DELETE FROM digests WHERE number = ? AND (digest IS NULL OR -mark <= ?)"),
      {table, as_signed(truncated_at)});
}

DigestCache::RowVerdict DigestCache::see_row(int table, std::string_view key, std::uint64_t digest,
                                             std::int64_t pass) {
  const std::initializer_list<Value> row{table, key, as_signed(digest), pass};
  if (run(confirm_, row)) return RowVerdict::none;
  if (run(update_, row)) return RowVerdict::changed;
  run(load_, row);
  return RowVerdict::added;
}

std::vector<std::string> DigestCache::unseen_keys(int table, std::int64_t pass, std::string_view after) {
  std::vector<std::string> keys;
  run(prepare("SELECT key, digest FROM digests WHERE number = ? AND key > ? AND mark < ? ORDER BY key LIMIT "
              "5000"),
      {table, after, pass}, [&](std::string_view key, std::uint64_t /*digest*/) { keys.emplace_back(key); });
  return keys;
}

bool DigestCache::remove_if_unseen(int table, std::int64_t pass, std::string_view key) {
  return run(remove_, {table, key, pass});
}

void DigestCache::for_each(int table, const std::function<void(std::string_view, std::uint64_t)>& take) {
  run(prepare("SELECT key, digest FROM digests WHERE number = ?"), {table}, take);
}

std::uint64_t DigestCache::count(int table) {
  std::uint64_t rows = 0;
  run(prepare("SELECT NULL, count(*) FROM digests WHERE number = ?"), {table},
      [&](std::string_view /*key*/, std::uint64_t found) { rows = found; });
  return rows;
}

DigestCache::Statement DigestCache::prepare(const char* text) {
  sqlite3_stmt* handle = nullptr;
  checked(sqlite3_prepare_v2(database_.get(), text, -1, &handle, nullptr));
  return Statement{handle};
}

bool DigestCache::run(const Statement& statement, std::initializer_list<Value> values,
                      const std::function<void(std::string_view, std::uint64_t)>& take) {
  auto* handle = statement.get();
  for (int index = 0; const auto& value : values) {
    ++index;
    if (const auto* bytes = std::get_if<std::string_view>(&value)) {
      // A null pointer would be NULL, and not empty.
      checked(
          sqlite3_bind_blob64(handle, index, bytes->empty() ? "" : bytes->begin(), bytes->size(), nullptr));
    } else {
      const auto* number = std::get_if<std::int64_t>(&value);
      checked(number != nullptr ? sqlite3_bind_int64(handle, index, *number)
                                : sqlite3_bind_null(handle, index));
    }
  }
  while (checked(sqlite3_step(handle)) == SQLITE_ROW) {
    const auto* key = static_cast<const char*>(sqlite3_column_blob(handle, 0));
    take({key, static_cast<std::size_t>(sqlite3_column_bytes(handle, 0))},
         static_cast<std::uint64_t>(sqlite3_column_int64(handle, 1)));
  }
  checked(sqlite3_reset(handle));
  return sqlite3_changes(database_.get()) > 0;
}

int DigestCache::checked(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
  throw Error{Remedy::intervene,
              fmt::format("cannot keep the polled rows' digests in a temporary file: {}",
                          sqlite3_errmsg(database_.get())),
              "point TMPDIR at a folder with room"};
}

}  // namespace logwake
