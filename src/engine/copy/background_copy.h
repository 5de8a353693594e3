#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include "engine/copy/plan_sync.h"
#include "engine/copy/whole_copy.h"
#include "engine/verify/spill.h"

namespace logwake {

// Copies a keyless table whole in a thread of its own, while the log goes on. The table's changes after the
// cut are spooled, and join the copy's commit. Until that commit the table is stored as waiting, so after a
// crash a new copy makes up for the changes that the pipeline has passed.
//
// The table owns this, and gives it up with any change of its phase or columns. Only the log's thread may
// call it.
class BackgroundCopy {
 public:
  static bool suits(const Context& context, const SyncPlan& plan);

  BackgroundCopy(const Context& pipeline, SyncPlan plan);
  BackgroundCopy(const BackgroundCopy&) = delete;
  BackgroundCopy& operator=(const BackgroundCopy&) = delete;
  ~BackgroundCopy();

  // Takes the next step, if the thread has ended its last. The log must have no commit open.
  static bool advance(const Context& context, Table& table);

  // Empty until the scan has begun. From then on the log's reader has to hand over the table's changes.
  const std::optional<CopyStart>& cut() const { return cut_; }
  const std::shared_ptr<const SourceSchema>& schema() const { return schema_; }
  void spool(std::span<const Change> changes);

 private:
  void run(std::function<void(const std::stop_token&)> step);
  void begin_scan();
  bool write_spooled_changes();
  void finish(Table& table);

  Context context_;
  Table table_;  // As the copy's commit has it.
  std::shared_ptr<const SourceSchema> schema_;
  std::optional<CopyStart> cut_;
  std::mutex mutex_;
  std::unique_ptr<Spill> spool_;
  WholeCopy copy_;
  BackgroundTransaction& transaction_ = copy_.commit().transaction().as<BackgroundTransaction>();
  std::future<void> step_;
  std::jthread thread_;
};

}  // namespace logwake
