#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "model/instance_identity.h"
#include "model/sink.h"

// What only some sinks can do. A sink, or its transaction, inherits from those that it has.
namespace logwake {

// For a transaction of a sink in which each table belongs to one pipeline.
class TableClaimer : public Extension {
 public:
  // Makes the table this pipeline's, and creates it if need be. Refuses one that belongs to another pipeline,
  // or that holds rows and may not be adopted.
  //
  // Returns the columns of a table that it adopts, in Logwake's types. A column that is named in `known` gets
  // that type. Where it adopts nothing, a refusal may come later in the transaction, and then names the
  // table.
  virtual std::optional<std::vector<Column>> claim(const SinkSchema& schema, bool may_adopt,
                                                   std::span<const Column> known) = 0;
};

// For a transaction that can delete rows.
class RowRemover : public Extension {
 public:
  enum class Readers : std::uint8_t { may_wait, keep_old_rows };  // Until the commit. Keeping is slower.

  // `keys` has the columns of `schema.key()`. With no key it has them all, and each removes one equal row.
  virtual void remove(const SinkSchema& schema, const Rows& keys) = 0;
  virtual void remove_all(const TableName& table, Readers readers) = 0;
};

// For a transaction that can set some of a row's columns, and leave the others as they are.
class RowPatcher : public Extension {
 public:
  // Each row has a cell for every column, which is unsent if it is to stay. No two rows have the same key,
  // and one whose key is not in the table has no effect.
  virtual void patch(const SinkSchema& schema, const Rows& rows) = 0;
};

// For a transaction that can change the columns of tables.
class TableAlterer : public Extension {
 public:
  // Adds, renames, retypes and drops columns, matched by id. See `widens` for which values are kept.
  virtual void alter(const SinkSchema& before, const SinkSchema& after) = 0;
};

// For a transaction that can rename a table as a part of its commit.
class TableRenamer : public Extension {
 public:
  // False, with nothing changed, if the new name is taken.
  virtual bool rename(const TableName& from, const TableName& to) = 0;
};

// A table's indexes and options, as a source of the sink's own system describes them.
struct IndexSpec {
  std::string description;      // Empty if there is nothing to tell.
  bool has_every_field = true;  // Otherwise its constraints need not hold in the sink.
};

// For a transaction of a sink whose tables have options that cannot be added later.
class TablePreparer : public Extension {
 public:
  // The table may lose its rows by this.
  virtual void prepare(const TableName& table, const IndexSpec& spec) = 0;
};

// For a sink that gives a table the indexes and other options of its source, once it has caught up.
class IndexSink : public Extension {
 public:
  // Unless `waits`, the sink may still be building an index when this returns.
  virtual void sync_indexes(const TableName& table, const IndexSpec& spec, bool waits) = 0;
};

// Only a writer is told `rolled_back`, and once: somebody has undone commits to the table. A topic is
// `trimmed` once its oldest entries can no longer be read back.
enum class SinkTableState : std::uint8_t { absent, empty, filled, rolled_back, trimmed };

// A bounded run of a table's rows. Those that were only appended come in the order of their writing.
struct Page {
  Rows rows;
  std::optional<std::string> rest;  // Where to go on, if there may be more.
  std::string position_entry;       // As it was when these rows were read.
};

// The rows that have these values in these columns.
struct Subset {
  std::vector<Column> columns;
  Rows values;
};

struct RowCount {
  std::int64_t rows = 0;
  std::int64_t values = 0;  // Cells that are not NULL, in the columns asked for.
  bool estimated = false;
};

// For a sink whose rows any process can read back, and that can tell whether a process is writing.
class StoredTables : public Extension {
 public:
  virtual SinkTableState inspect(const TableName& table) = 0;
  virtual RowCount count(const TableName& table, std::span<const Column> columns) = 0;

  // Reads flushed rows, from the start if `after` is empty. The page may hold more rows than `subset`, which
  // can be null.
  virtual Page read(const SinkSchema& schema, const std::string& after, const Subset* subset) = 0;
};

// For a sink that can inspect many tables in a few round trips.
class BulkInspector : public Extension {
 public:
  // Has no effect. It may leave out any table, which is then inspected alone.
  virtual std::map<TableName, SinkTableState> inspect_all(std::span<const TableName> tables) = 0;
};

struct StoredColumn {
  std::string name;
  bool is_own = false;  // Logwake is known to have made it. Users may add columns of their own.
};

class ColumnLister : public Extension {
 public:
  // Empty if there is no such table.
  virtual std::vector<StoredColumn> columns(const TableName& table) = 0;
};

// Marks a sink whose transactions are `BackgroundTransaction`s.
class BackgroundWriter : public Extension {};

// For a transaction that can stay open for long, in one thread after another, and holds up no other table's.
class BackgroundTransaction : public Extension {
 public:
  // Returns once the sink has done every write so far, so that the commit is quick.
  virtual void await_writes() = 0;

  // Makes the call that another thread is in fail at once.
  virtual void interrupt() = 0;
};

// A commit to this sink is expensive, so it keeps transactions back until the engine flushes it, once per
// commit interval. Until then a crash can take them back.
class BufferedCommits : public Extension {
 public:
  // No transaction may be open. False if one was left unfinished, which takes the buffered ones back too.
  virtual bool flush() = 0;

  // Called when a run ends in good order, to do the maintenance that is due.
  virtual void finish(const std::stop_token& stop) = 0;
};

// Makes every commit so far durable, as `BufferedCommits::flush` does.
inline bool flush(Sink& sink) {
  auto* buffered = sink.extension<BufferedCommits>();
  return buffered == nullptr || buffered->flush();
}

// For a sink that decides a commit before each table has taken its part. A part that its table refuses is
// held back, and `StoredTables::inspect` applies it, or throws that table's error again.
class HeldWrites : public Extension {
 public:
  // The table is about to be resynced, which makes up for them. They go with the next commit at the latest.
  // False if there are none.
  virtual bool discard_held_writes(const TableName& table) = 0;
};

// For a sink whose readers may take its files away. It offers a folder to record what it was given.
class Workspace : public Extension {
 public:
  // The pipeline's own folder, which lasts as long as its progress.
  virtual std::filesystem::path workspace() = 0;
};

}  // namespace logwake
