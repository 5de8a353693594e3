#pragma once

#include <string>

#include "core/sink.h"

namespace logwake::files {

// What the two sinks of lines share: there are no columns to alter, and nothing is ever taken back.
class LineTransaction : public Transaction {
 public:
  void alter(const Schema& /*before*/, const Schema& /*after*/) final {}
  bool rename(const TableName& /*from*/, const TableName& /*to*/) final { return false; }
  void remove(const Schema& /*schema*/, const Rows& /*keys*/) final { refuse(); }
  void truncate(const TableName& /*table*/) final { refuse(); }
  void remove_all(const TableName& /*table*/) final { refuse(); }

 protected:
  static void append_lines(std::string& out, const Rows& rows) {
    out.reserve(out.size() + rows.bytes());
    for (std::size_t row = 0, count = rows.size(); row < count; ++row) {
      out.append(std::get<std::string_view>(rows.at(row, 0))).push_back('\n');
    }
  }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error{"a sink of lines only appends"}; }
};

inline void apply(const Progress& progress, Entries& entries) {
  for (const auto& [key, value] : progress) {
    if (value) {
      entries[key] = *value;
    } else {
      entries.erase(key);
    }
  }
}

}  // namespace logwake::files
