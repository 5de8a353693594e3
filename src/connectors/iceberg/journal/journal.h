#pragma once

#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/file.h"
#include "connectors/iceberg/journal/table_checkpoint.h"
#include "connectors/iceberg/table/edit.h"
#include "connectors/iceberg/write/write_context.h"

namespace logwake::iceberg {

// A pipeline's own table, which has no rows. Its properties hold the progress.
//
// A catalog commits to one table at a time. So a commit is first made here: the new progress, and a file that
// lists each table's edit. The tables then get their edits, from whichever process owns the pipeline by then.
// A checkpoint for each table tells later whether the table still has them all.
//
// An edit that its table refuses is held, in a file of its own, so that the other tables can go on.
//
// No catalog can be asked to check a property. So each recovery adds a snapshot, whose sequence number is its
// epoch, and each commit here requires that to be the current one.
class Journal {
 public:
  static TableName name_for(const std::string& pipeline);
  static bool is_journal(const Metadata& table);
  static std::optional<Journal> load(Catalog& catalog, const std::string& pipeline);
  static Journal claim(Catalog& catalog, const Options& options, const std::string& pipeline,
                       const PipelineClaim& claim);

  const Table& table() const { return table_; }
  const std::string& id() const { return table_.metadata->uuid; }
  std::int64_t epoch() const { return table_.metadata->last_sequence; }
  std::int64_t commits() const { return last_commit(*table_.metadata); }
  bool has_pending() const;
  StoredProgress progress() const;
  std::optional<Checkpoint> checkpoint(const TableName& table) const;

  std::vector<Edit> pending() const;
  void commit(WriteContext& context, const EntryChanges& progress, std::span<const Edit> edits,
              const Checkpoints& checkpoints);
  void clear_pending(const Checkpoints& checkpoints, std::span<const Edit> refused);  // The rest are applied.

  struct HeldEdit {
    Edit edit;
    std::int64_t commit;
  };
  bool holds_edit(const TableName& table) const;
  HeldEdit held_edit(const TableName& table) const;
  void release_edit(const TableName& table, const Checkpoint& checkpoint);

  std::jthread start_heartbeat() const;

  void request(const std::string& key, const std::string& value);
  Entries next_request(const EntryChanges& served) const;

  // Also deletes the journal's files.
  void drop();

 private:
  Journal(Catalog& catalog, Table table);  // Throws if the table has another format.

  std::string property(const std::string& name) const { return table_.metadata->property(name); }
  bool begin_epoch(const Options& options, const std::string& owner);
  EntryChanges changed_checkpoints(const Checkpoints& checkpoints) const;
  void set(const EntryChanges& properties);
  void store(const EntryChanges& properties);
  bool is_running(const std::string& heartbeat) const;

  Catalog* catalog_;
  Table table_;
  std::optional<File> lock_file_;  // Locked for as long as this writer runs.
};

// The properties of every table that Logwake creates.
Entries table_defaults();

}  // namespace logwake::iceberg
