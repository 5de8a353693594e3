#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <sqlite3.h>

#include "base/owned_handle.h"

namespace logwake {

// The key and digest of each row that the sink has been given, by table number. It is a cache in a temporary
// file, so its size is not that of memory, and it is loaded anew for each attempt.
class DigestCache {
 public:
  enum class RowVerdict : std::uint8_t { none, changed, added };

  DigestCache();

  // These three load a table. Of several entries for one key, that with the highest ordinal counts, and one
  // with no digest deletes the row.
  void clear(int table);
  void load(int table, std::string_view key, std::optional<std::uint64_t> digest, std::uint64_t ordinal);
  void finish_loading(int table, std::uint64_t truncated_at);

  // Notes that the source has this row, and tells how it compares. `pass` counts from 1.
  RowVerdict see_row(int table, std::string_view key, std::uint64_t digest, std::int64_t pass);

  // The next few keys after `after` that this pass has not met.
  std::vector<std::string> unseen_keys(int table, std::int64_t pass, std::string_view after);
  bool remove_if_unseen(int table, std::int64_t pass, std::string_view key);

  void for_each(int table, const std::function<void(std::string_view, std::uint64_t)>& take);
  std::uint64_t count(int table);

 private:
  using Statement = Owned<sqlite3_stmt, sqlite3_finalize>;
  using Value = std::variant<std::monostate, std::int64_t, std::string_view>;

  Statement prepare(const char* text);
  // True if it changed a row.
  bool run(const Statement& statement, std::initializer_list<Value> values,
           const std::function<void(std::string_view, std::uint64_t)>& take = {});
  int checked(int status) const;

  Owned<sqlite3, sqlite3_close> database_;
  Statement load_;
  Statement confirm_;
  Statement update_;
  Statement remove_;
};

}  // namespace logwake
