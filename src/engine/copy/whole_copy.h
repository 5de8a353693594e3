#pragma once

#include <functional>
#include <stop_token>

#include "engine/commit.h"

namespace logwake {

inline Error altered_during_copy(const Table& table) {
  return {Remedy::retry, table.source.name.text() + " was altered while it was copied"};
}

// Replaces all of a table's rows in one commit, for a copy that has no place to resume from.
class WholeCopy {
 public:
  WholeCopy(const Context& context, CopyPlan plan) : commit_{context}, plan_{std::move(plan)} {}

  Commit& commit() { return commit_; }

  // The rows are as of this, once the first of them have been read.
  const CopyStart& start() const { return plan_.start; }

  // Readers keep the old rows until the commit.
  void empty(Table& table, TableMapping mapping);

  // Writes rows that are no older than the plan's start. `on_piece` is called before each piece is written.
  void fill(Table& table, const std::stop_token& stop, const std::function<void()>& on_piece = [] {});

  // Commits, with the table live.
  void finish(Table& table);

 private:
  Commit commit_;
  CopyPlan plan_;
  std::size_t rows_ = 0;
};

}  // namespace logwake
