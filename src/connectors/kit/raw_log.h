#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "model/batch.h"
#include "model/fixes.h"
#include "model/log_reader.h"

namespace logwake {

inline Error unreadable_position(std::string_view text, std::string_view system) {
  return {Remedy::intervene,
          fmt::format("the stored progress holds '{}', which is no {} position", text, system),
          restore_or_start_over()};
}

// What a log tells of a table as a whole. `table` has the name that holds afterwards.
struct TableEvent {
  enum class What : std::uint8_t { created, renamed, dropped, resharded, emptied };
  What what;
  SourceTable table;
  Position position;
  std::int64_t time = 0;  // As in `Change`. Only `emptied` has it.
};

// A table's schema after a statement. The columns that stay keep their ids.
struct AlteredSchema {
  SourceSchema renamed;               // With only its drops and renames.
  std::optional<SourceSchema> whole;  // Empty if its rows may have changed too.
};

// A statement in the log of a source that goes by names.
struct DdlEvent {
  enum class What : std::uint8_t { changed, emptied, dropped, renamed };

  What what = What::changed;
  SourceTable table;  // With no name, every table of its namespace. With no namespace, every table.
  Position position;
  std::int64_t time = 0;

  // For `changed`. Without `evolve`, all that is known is that the rows may differ now.
  std::string reason;
  std::function<AlteredSchema(const SourceSchema&)> evolve;

  // For `renamed`. A table that is dropped has these too, if its rows live on where it cannot follow them.
  SourceTable to;
  bool is_name_reused = false;  // The same statement gives its old name to another table.
};

// A bounded run of the log. Batches of different tables may be out of order with each other.
struct LogBatch {
  using Entry = std::variant<Batch, TableEvent, DdlEvent>;

  std::vector<Entry> entries;
  std::optional<Position> end;   // Empty when the run stops inside a transaction.
  std::optional<WallTime> time;  // Of its last change, by the server's clock.

  // A source hands over a log batch at about this size, and within a transaction at the larger.
  static constexpr std::size_t usual_bytes = 512 << 10;
  static constexpr std::size_t most_bytes = 2 << 20;

  // Counts the bookkeeping around the rows too, which is most of a small batch.
  std::size_t bytes() const {
    constexpr std::size_t overhead = 2048;
    std::size_t total = overhead * (entries.size() + 1);
    for (const auto& entry : entries) {
      if (const auto* batch = std::get_if<Batch>(&entry)) total += batch->bytes();
    }
    return total;
  }
};

// A source's log, decoded, and with each row in the columns that it was logged in.
class RawLog {
 public:
  virtual ~RawLog() = default;

  // Empty if nothing came in time. Throws Remedy::resync if the log does not reach back far enough.
  virtual std::optional<LogBatch> next(std::chrono::milliseconds wait) = 0;

  // Called now and then in place of `next`, while there is no room for more.
  virtual void hold() {}
};

}  // namespace logwake
