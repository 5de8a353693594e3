#pragma once

#include "engine/commit.h"
#include "engine/tables/bulk_lookups.h"

namespace logwake {

// Decides which source table each sink table mirrors.
//
// The catalog tells what exists now, while the log may be far behind. So the catalog only attaches tables
// that the pipeline was not watching for; for the rest, the log will bring what happened, in order.
// A table attached from the catalog ignores the events that the catalog already reflected.
class TableLifecycle {
 public:
  // `tables` are about to be attached.
  explicit TableLifecycle(const Context& context, std::span<const SourceTable> tables = {})
      : context_{&context}, described_{context.source, tables} {}

  void apply(const TableCreated& event, Commit& commit) const;
  void apply(const TableFound& event, Commit& commit) const;
  void apply(const TableRenamed& event, Commit& commit) const;
  void apply(const TableMoved& event, Commit& commit) const;
  void apply(const TableRekeyed& event, Commit& commit) const;
  void apply(const TableDropped& event, Commit& commit) const;
  void apply(const TableBlocked& event, Commit& commit) const;
  void apply(const BlockedTableDropped& event, Commit& commit) const;

  // Points the destination of `source` at it, making that table if it is new. The caller sets the phase.
  Table& attach(const SourceTable& source, const Position& named_at, Commit& commit) const;

  // Truncates and detaches a table whose source is gone.
  static void empty(Table& table, const Position& position, Commit& commit);

  // The table for this source. If the pipeline has none, it gains one that the sink lacks so far. The caller
  // stores that, and the pipeline's entry.
  Table& reserve(const SourceTable& source) const;

 private:
  // The table in scope that has this name's place in the sink, whatever it mirrors now.
  Table* holder(const TableName& source) const;

  // Whether the table is selected, and for this reader of the log to attach.
  bool wants(const SourceTable& source) const;

  // False if the table cannot go on under the new name that its source has.
  bool move(Table& table, const SourceTable& source, Commit& commit) const;

  // Whether the table is followed, and was named by the catalog at this position or later.
  bool was_named_after(const Table* table, const Position& position) const;

  const Context* context_;
  Descriptions described_;
};

// Whether the sink's table holds rows, which may be another's if it is written in place.
bool has_rows(const SinkTableStates& sink, const Table& table);

}  // namespace logwake
