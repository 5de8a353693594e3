#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/sink/store.h"
#include "connectors/mongodb/sink/write_operation.h"

namespace logwake::mongodb {

// Makes commits happen exactly once.
//
// A small commit is one transaction. A large one is first stored in the spool, and is decided by one
// transaction that adds its last document there, with its progress. Each part is then applied in a
// transaction that also takes it out of the spool, and the progress comes last. So whoever recovers the
// pipeline can finish it.
//
// A part that its collection refuses stays in the spool, marked as held, and so do that collection's later
// parts.
class Writer {
 public:
  struct PendingWrites {
    std::string id;  // Empty until a part is in the spool.
    std::int64_t spooled = 0;
    bool is_large = false;
    std::vector<Operation> held;
    std::vector<TableName> taken;  // These become the pipeline's.
  };

  explicit Writer(Store& store) : store_{&store} {}

  // Moves the held operations to the spool, where no reader of the collections sees them.
  void spool(PendingWrites& pending);

  void commit(PendingWrites& pending, const EntryChanges& progress);

  // Finishes the commits that were decided, and discards the others.
  void recover();

  // These two are as `HeldWrites` says.
  void apply_held(const TableName& table);
  bool discard_held(const TableName& table);
  bool holds_parts_of(const TableName& table);

 private:
  struct Part {
    std::string commit;
    std::int64_t number;
    Operation operation;
    std::int64_t done = 0;  // Of its documents.
    bool is_held = false;
  };

  // Applies what it can of a decided commit that only prepares collections. Returns those parts' numbers.
  std::set<std::int64_t> prepare_together(const std::string& commit, std::span<const Operation> prepares);
  void finish(bson::Document decision, const std::set<std::int64_t>& applied = {});
  bson::Builder held_for(const TableName& table) const;

  // Empty if the part has been applied.
  std::optional<Part> read_part(const std::string& commit, std::int64_t number) const;
  void hold(const Part& part);

  // False if its collection is gone, and the part with it.
  bool apply_part(const Part& part);
  void perform_part(const Part& part);
  void apply_in_slices(const Operation& operation, const std::string& commit, std::int64_t part,
                       std::int64_t done);
  void empty_in_slices(const Operation& operation);
  void apply(std::span<const Operation> operations, const std::function<void(Connection&)>& with);

  // Changes the options or the collection so that this refusal does not recur. False if nothing helps.
  bool adapt_to(const CommandError& refusal, const Operation& operation, WriteOptions& options);
  std::map<TableName, std::string> uuids_of(std::span<const Operation> operations);
  bool has_bulk_write();

  Store* store_;
  std::atomic<bool> bypasses_validation_ = false;
  std::mutex mutex_;
  std::optional<bool> has_bulk_write_;
  std::map<TableName, std::string> uuids_;
  std::set<TableName> held_;
  std::set<TableName> discarded_;
};

}  // namespace logwake::mongodb
