#pragma once

#include <stdexcept>

#include "core/sink.h"

namespace logwake {

// What the sinks of lines and messages share: there are no columns to alter, and nothing is ever taken back.
class LineTransaction : public Transaction {
 public:
  void alter(const Schema& /*before*/, const Schema& /*after*/) final {}
  bool rename(const TableName& /*from*/, const TableName& /*to*/) final { return false; }
  void remove(const Schema& /*schema*/, const Rows& /*keys*/) final { refuse(); }
  void truncate(const TableName& /*table*/) final { refuse(); }
  void remove_all(const TableName& /*table*/) final { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error{"a sink of lines only appends"}; }
};

}  // namespace logwake
