#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "engine/pause/back_off.h"
#include "engine/pause/table_fault.h"
#include "engine/tables/bulk_lookups.h"

namespace logwake {

// Pauses the tables that have faults. It outlives each attempt.
//
// A fault in a commit of the log takes the other tables' changes with it. So that attempt ends, and the next
// one starts by pausing the table. After a fault in a commit of the table's own, only the state is read back,
// and the other tables notice nothing.
class Pauser {
 public:
  // Runs work that commits on one table alone, and notes its fault. False after one, and then nothing may be
  // done with the state before `settle`. Threads may call this side by side.
  bool guard(const SourceTable& source, int number, const std::function<void()>& work);

  // The same for a commit on several tables. If its error leaves open which of them are at fault, the attempt
  // ends, and from then on `most_tables_together` is one.
  bool guard_together(Sink& sink, const std::function<void()>& work);
  std::size_t most_tables_together() const { return may_share_commits_ ? group_size : 1; }

  // Pauses the tables whose faults were noted, and returns whether there were any. The log's reader must have
  // no commit open. References to tables stay valid, except to one that the failed work has added.
  bool settle(const Context& context);

  // For an attempt that ends with the error being handled. True if a table's fault is behind it, and the next
  // attempt should start at once. Throws that fault if the pipeline does not pause tables.
  bool take_over_error(const Context& context);

  // Pauses the tables whose faults are known. The state has to be the committed one.
  void store_pauses(const Context& context);

  TableBackOff& back_off(const Table& table) { return back_offs_[table.number]; }

 private:
  bool note_fault_of(const std::function<void()>& work);
  void locate_noted(const Context& context);

  std::mutex mutex_;
  std::vector<std::exception_ptr> noted_;
  std::vector<TableFault> located_;
  bool has_new_fault_ = false;  // One that has neither been stored nor ended an attempt.
  std::atomic<bool> may_share_commits_ = true;
  std::map<int, TableBackOff> back_offs_;
};

// Says nothing if the table was paused for this already.
void log_pause(const Error& cause, const std::optional<Error>& earlier);

// `Pauser::guard`, then `Pauser::settle`. False after a fault.
bool confine(const Context& context, const SourceTable& source, int number,
             const std::function<void()>& work);

inline bool confine(const Context& context, const Table& table, const std::function<void()>& work) {
  return confine(context, table.source, table.number, work);
}

}  // namespace logwake
