#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/batch.h"
#include "engine/context.h"
#include "shape/shape.h"

namespace logwake {

// One sink transaction, with the progress that it will commit. Every change to a table goes through
// here, so the sink's rows, its columns and the stored state cannot part ways.
//
// Any of these may change the table's layout, so no other transaction may be open on it. The exception is
// `write` with rows that are shaped already.
class Step {
 public:
  explicit Step(const Context& context) : context_{&context}, transaction_{context.sink.begin()} {}

  Transaction& transaction() { return *transaction_; }
  Progress& progress() { return progress_; }

  void set_layout(Table& table, Layout layout);
  void set_phase(Table& table, Phase phase);

  void write(Table& table, std::span<const Change> changes, Expect expect);
  void write(const Table& table, const Shaped& shaped, Expect expect);

  // In a form that only appends, these two write rows that say so.
  void remove(Table& table, std::span<const std::string_view> keys, std::string_view position);
  void truncate(Table& table, std::string_view position);

  // For a form that removes rows, by the keys of its rows' prints. They also reach rows that no source row
  // could have made.
  void remove_printed(const Table& table, std::span<const std::string_view> keys);

  // For a mirror table that is a multiset: each change removes one row that equals its `before`.
  void remove_rows(Table& table, std::span<const Change> changes);

  // After reading rows of the table from the source, unless its copy is still to finish.
  void note_read(Table& table);

  void commit();

 private:
  const Context* context_;
  std::unique_ptr<Transaction> transaction_;
  Progress progress_;
  std::int64_t misfits_ = 0;
  std::int64_t copied_rows_ = 0;
};

// Sees rows that were read, or found to be gone, before their step commits.
using Observer = std::function<void(Table&, std::span<const Change>, Step&)>;

// `shape`, with a changelog's rows numbered from the pipeline's sequence.
Shaped shape(const Context& context, Layout& layout, std::span<const Change> changes);

std::int64_t unix_milliseconds();

// Rows that were read and not logged have the time of their reading, and the position that was held.
std::vector<Change> as_copied(const Batch& rows, std::string_view floor);

}  // namespace logwake
