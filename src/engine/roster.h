#pragma once

#include <span>

#include "core/source.h"
#include "engine/context.h"
#include "engine/step.h"

namespace logwake {

// Decides which source table each sink table mirrors.
//
// The catalog tells what exists now, while the log may be far behind. So the catalog only attaches tables
// that the pipeline was not watching for; for the rest, the log will bring what happened, in order.
// A table attached from the catalog ignores table events that the catalog already reflected.
class Roster {
 public:
  explicit Roster(const Context& context) : context_{&context} {}

  // Follows the selection, and tables that the sink has lost. `catalog` was read after `head`.
  void reconcile(std::span<const Discovered> catalog, const Position& head);

  // After a gap: forgets where every table stood, and goes on from `head`. `reconcile` comes next.
  void start_over(const Position& head);

  void apply(const TableEvent& event, Step& step);

  // For a SQL table that has appeared, or is no longer blocked. The log lacks its rows so far.
  void take_in(const SourceTable& source, const Position& position, Step& step);

  // Points the destination of `source` at it, making that table if it is new. The caller sets the phase.
  Table& attach(const SourceTable& source, const Position& named_at, Step& step);

  // False if the table cannot go on under the new name that its source has.
  bool move(Table& table, const SourceTable& source, Step& step);
  // Its source is gone.
  static void empty(Table& table, const Position& position, Step& step);

  // Null unless the table is mirrored.
  Table* find(const std::string& id) const;

  // The sink's table for this name, whatever it mirrors now.
  Table* holder(const TableName& source) const;

  // Whether a table of this name is mirrored as of this position, and yet is another.
  bool is_replaced_by(const SourceTable& source, std::string_view position) const;

  void require_exclusions_follow(const SourceTable& source) const;

  // Whether its source's name is selected, and still leads to it.
  bool is_selected(const Table& table) const;

  // Whether it is detached, and its source is selected and gone.
  bool is_abandoned(const Table& table, std::span<const Discovered> catalog) const;

  // The phase of a table that has rows to catch up on.
  Phase behind(const Table& table) const;

 private:
  void created(const TableEvent& event, Step& step);
  void renamed(const TableEvent& event, Step& step);
  void resharded(const TableEvent& event, Step& step);

  // Its source has the same documents under another id or shard key.
  void rebind(Table& table, const TableEvent& event, Step& step);

  bool knows_better(const Table* table, const TableEvent& event) const;

  const Context* context_;
};

// The name that a source's table has in the sink.
TableName destination(const TableName& source, const Selection& selection, const Limits& limits);

Error needs_copy(std::string_view cause, const Settings& settings);
Error name_clash(const TableName& first, const TableName& second, const TableName& destination);

}  // namespace logwake
