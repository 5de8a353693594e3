#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "base/first_failure.h"
#include "model/source_schema.h"
#include "model/source_table.h"

namespace logwake {

enum class Op : std::uint8_t { copy = 'r', insert = 'c', update = 'u', remove = 'd', truncate = 't' };

// A view of one row of a batch. Rows and keys are BSON from a document store, and tuples from a SQL table.
//
// A SQL log leaves `key` empty, and gives what it has of the old row in `before`: `ChangeResolver` makes the
// key.
struct Change {
  Op op = Op::copy;
  bool partial = false;                    // `after` has cells that the log did not send.
  bool edits_json = false;                 // A JSON cell that was not sent may have changed all the same.
  std::uint32_t transaction = 0;           // The source's own number for it, or zero.
  std::string_view key;                    // Equal keys have equal bytes.
  std::optional<std::string_view> after;   // Empty in a delete, and where the log did not send it.
  std::string_view position;               // The first position with this change; empty in a copy.
  std::int64_t time = 0;                   // In milliseconds since 1970, by the source's clock.
  std::optional<std::string_view> before;  // The row as it was, where the source keeps that.
  std::optional<std::string_view> update_description;  // In the source's own form.

  // Where an update was split into a delete and an insert: the key of the other half.
  std::optional<std::string_view> other_key;

  // The columns whose values were read from the source after this change, and so may be newer than it. See
  // `model/read_later_columns.h`.
  std::string_view read_later;

  // An insert can lack its row too, if it is half of an update that changed the key.
  bool lacks_after() const { return !after && (op == Op::update || op == Op::insert); }
};

// Returns what `step` makes of the changes. If it fails on one of them, the error is given that one's key.
// The step must have no other effect.
auto naming_row(std::span<const Change> changes, const auto& step) {
  try {
    return step(changes);
  } catch (const Error& error) {
    const Change* change = error.is_transient() ? nullptr : first_failure(changes, step);
    if (change == nullptr) throw;
    throw error.at({.source_key = std::string{change->key}});
  }
}

// Changes to one table, in source order. Copies share the bytes.
class Batch {
 public:
  const SourceTable& table() const { return table_; }
  const LoggedSchema* logged_schema() const { return logged_schema_.get(); }  // Null unless from a SQL log.
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return packed_->size(); }
  Change front() const;
  std::vector<Change> changes() const;
  // Rows that were read from a table, as changes made now at the position `floor`.
  std::vector<Change> as_copied(std::string_view floor) const;

 private:
  friend class BatchBuilder;

  SourceTable table_;
  std::shared_ptr<const LoggedSchema> logged_schema_;
  std::shared_ptr<const ByteBuffer> packed_;
  std::size_t size_ = 0;
};

class BatchBuilder {
 public:
  explicit BatchBuilder(SourceTable table, std::size_t expected_bytes = 0)
      : table_{std::move(table)}, expected_bytes_{expected_bytes} {}

  const SourceTable& table() const { return table_; }
  bool empty() const { return size_ == 0; }
  void append(const Change& change);
  Batch finish(std::shared_ptr<const LoggedSchema> logged_schema = {});

 private:
  SourceTable table_;
  std::size_t expected_bytes_;
  ByteBuffer packed_;
  std::size_t size_ = 0;
  std::string last_position_;
};

}  // namespace logwake
