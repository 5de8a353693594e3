#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <variant>

#include "encoders/table_mapping.h"
#include "engine/pause/pause.h"
#include "model/source.h"

namespace logwake {

class BackgroundCopy;

// The sink has no such table: it is yet to be made, or somebody dropped it.
struct Missing {};

// The sink's table mirrors nothing now: its source was dropped, is blocked, or is no longer selected.
struct Detached {};

// The table needs a copy that has not been planned. Its changes are skipped, as the copy will hold them.
struct Waiting {};

struct Polled {
  std::int64_t passed_at = 0;  // When the copy or the last whole pass began, in milliseconds since 1970.
  std::string digest_log;      // The file's name. The next two tell how much of it is committed.
  std::size_t digest_log_bytes = 0;
  std::size_t digest_log_entries = 0;
};

// The table takes every change after `start`, and is whole once its resync or its chunks are done.
struct Attached {
  CopyStart start;
  bool resyncing = false;
  std::map<int, Chunk> chunks;
  std::int64_t estimated_rows = 0;
  std::map<int, std::int64_t> copied_rows;  // By chunk, finished ones too.
  // The source's head after the table's copy, once that is known. Where the source has no ids, it is the head
  // after the last read of any kind.
  std::optional<Position> read_until;
  Polled polled;

  bool copying() const { return resyncing || !chunks.empty(); }
  std::int64_t rows_copied() const {
    return std::ranges::fold_left(copied_rows | std::views::values, 0L, std::plus{});
  }
};

// Only `engine/tables/phases.h` changes a table's phase.
using Phase = std::variant<Missing, Detached, Waiting, Attached>;

struct Table {
  int number = 0;  // Names its entries in the stored progress.
  SourceTable source;
  Position named_at;  // Table events up to here are already reflected in `source`.
  TableMapping mapping;
  Phase phase;
  // While the table is not in sync: the last moment up to which it is known to have every change.
  std::optional<WallTime> behind_since;

  std::optional<Pause> pause;
  std::shared_ptr<BackgroundCopy> background_copy;  // Only while it is waiting. It is not stored.

  const TableName& name() const { return mapping.schema.table; }
  ReadRequest read_request() const { return mapping.read_request(source); }
  // Whether the source tells rows apart by key paths too, and the sink has no room for those.
  bool lacks_key_paths() const { return mapping.key_paths.empty() && !source.key_paths.empty(); }
  bool detached() const {
    return std::holds_alternative<Missing>(phase) || std::holds_alternative<Detached>(phase);
  }
  bool awaits_plan() const { return std::holds_alternative<Waiting>(phase) && !background_copy; }
  bool is_set_aside() const { return pause && pause->stage != Pause::Stage::retrying; }
  bool is_in_sync() const { return !detached() && !needs_copy(); }
  bool needs_copy() const {
    const auto* attached = std::get_if<Attached>(&phase);
    return attached != nullptr ? attached->copying() : !detached();
  }
};

// All that a pipeline stores in its sink.
struct State {
  std::string id;
  std::string source_identity;
  bool changelog = false;
  bool polls = false;
  Position position;                  // Empty after a snapshot, and when polling.
  mutable std::int64_t sequence = 0;  // The last number given to a row of a changelog table.
  std::set<std::string> found_names;  // Tables named in the selection that have existed.
  // By a source table's present name: those that it had before, under which some of its data is left out.
  std::map<TableName, std::set<TableName>> former_names;
  std::map<int, Table> tables;
  // The position includes every change that was made before this.
  std::optional<WallTime> as_of;

  std::optional<Stop> last_stop;

  // What the pipeline last ran with, for a command that is given no file.
  Selection selection;
  std::map<std::string, std::string> source_options;
  bool copies = true;

  // It has once run with no copy or with a filter on the log, so a table in sync need not have every row.
  bool may_lack_rows = false;

  // Whether every selected table that existed at `position` is attached, so that the log brings any other.
  bool watched = false;

  auto followed() const {
    return tables | std::views::values | std::views::filter(std::not_fn(&Table::detached));
  }
  // The tables that are not set aside by a pause.
  template <typename Self>
  auto active(this Self& self) {
    return self.tables | std::views::values | std::views::filter(std::not_fn(&Table::is_set_aside));
  }

  bool needs_copy() const { return std::ranges::any_of(active(), &Table::needs_copy); }

  // Null unless a table with this id is followed.
  template <typename Self>
  auto* find(this Self& self, const std::string& id) {
    const auto all = self.tables | std::views::values;
    const auto found = std::ranges::find_if(
        all, [&](const Table& table) { return table.source.id == id && !table.detached(); });
    return found == all.end() ? nullptr : &*found;
  }

  // The table with this name in the sink, whatever it mirrors now. Null if there is none.
  template <typename Self>
  auto* table_named(this Self& self, const TableName& name) {
    const auto all = self.tables | std::views::values;
    const auto found = std::ranges::find(all, name, &Table::name);
    return found == all.end() ? nullptr : &*found;
  }

  // Copy workers number their rows side by side.
  std::atomic_ref<std::int64_t> shared_sequence() const { return std::atomic_ref{sequence}; }
};

}  // namespace logwake
