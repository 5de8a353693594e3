#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "engine/commit.h"
#include "engine/copy/piece_group.h"
#include "engine/copy/resyncer.h"

namespace logwake {

// Copies tables while the log is held at its committed position.
//
// A scanned row is no older than that position. If it is newer, the change that made it lies ahead in the
// log and is applied after it. So the last write to each key is right, with no long snapshot and no
// comparison of keys outside the server.
class Copier {
 public:
  // With an observer there is one worker.
  explicit Copier(const Context& context, Observer observer = {})
      : context_{&context}, observer_{std::move(observer)}, resyncer_{context} {}

  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  ~Copier();

  bool has_work() const { return context_->state.needs_copy(); }

  // Works for about one commit interval, or for `turn` if that is shorter, and then gives the log its turn.
  // False if it could only wait.
  bool round(Clock::duration turn = Clock::duration::max());

 private:
  struct MappingGuard {
    std::shared_mutex mutex;  // Shared by writers, and held alone to change the mapping.
    std::mutex queue;         // Keeps overlapping writers from starving a change of the mapping.
    bool in_doubt = false;    // A change failed, so the sink's columns may not be the ones in memory.

    template <typename Lock>
    Lock lock() {
      const std::scoped_lock turn{queue};
      return Lock{mutex};
    }
  };

  void copy(Table& table, int chunk, PieceGroup& group, const std::function<bool()>& has_time);

  // False if another worker's error has left the table's mapping in doubt.
  bool write_piece(Table& table, int chunk, std::span<const Change> rows, const std::optional<Chunk>& rest);
  void commit_piece(Table& table, int chunk, std::span<const Change> rows, const EncodedRows& encoded,
                    const std::optional<Chunk>& rest);
  void finish_piece(Table& table, int chunk, const std::optional<Chunk>& rest, std::int64_t rows);
  void report(const Table& table);

  const Context* context_;
  Observer observer_;
  Resyncer resyncer_;
  std::size_t piece_rows_ = 0;
  std::map<int, MappingGuard> guards_;
  std::mutex chunks_mutex_;
  std::set<Table*> rewritten_;
};

}  // namespace logwake
