#pragma once

#include <map>
#include <ranges>
#include <string>

#include <absl/strings/str_split.h>

#include "connectors/kit/raw_log.h"
#include "model/source.h"
#include "simulation/world.h"

// What the model's two kinds of source share.
namespace logwake::testing {

inline std::size_t index_of(std::string_view position) { return std::stoul(std::string{position}); }

// Delivers as awkwardly as the interface allows: late, and in parts.
template <typename Recorded>
class ModelLog : public RawLog {
 public:
  // The source has given the log up as far as `given_up` says, besides what has expired.
  ModelLog(World& world, const Recorded& history, std::size_t from, std::function<std::size_t()> given_up)
      : world_{world}, history_{history}, given_up_{std::move(given_up)}, done_{from} {}

  std::optional<LogBatch> next(std::chrono::milliseconds /*wait*/) final {
    const auto lock = world_.enter();
    if (world_.released > world_.committed) throw Violation{"the log was released before it was committed"};
    if (done_ < std::max(world_.expired, given_up_())) throw Error{Remedy::resync, "the log is gone"};
    if (done_ == history_.head() || world_.dice.percent(15)) return std::nullopt;

    for (auto budget = world_.dice.between(1, 8); budget > 0 && done_ < history_.head(); --budget) {
      if (const auto& events = history_.at(done_ + 1).events; event_ < events.size()) {
        deliver(events[event_++], done_ + 1);
      } else {
        event_ = 0;
        ++done_;
      }
    }
    close_batches();
    if (event_ == 0) log_batch_.end = std::to_string(done_);
    if (world_.sabotage == Sabotage::release_before_commit)
      world_.released = std::max(world_.released, done_);
    return std::exchange(log_batch_, {});
  }

 protected:
  virtual void deliver(const Recorded::LoggedEvent& event, std::size_t position) = 0;

  void add(const TableEvent& event) {
    close_batches();
    log_batch_.entries.emplace_back(event);
  }

  void add(const SourceTable& table, const Change& change,
           const std::shared_ptr<const LoggedSchema>& logged_schema) {
    const auto open = batches_.find(table.id);
    if (open != batches_.end() && logged_schema && open->second.second->columns != logged_schema->columns)
      close_batches();
    batches_.try_emplace(table.id, BatchBuilder{table}, logged_schema).first->second.first.append(change);
  }

  Dice& dice() { return world_.dice; }

 private:
  void close_batches() {
    for (auto& [batch, logged_schema] : batches_ | std::views::values)
      log_batch_.entries.emplace_back(batch.finish(logged_schema));
    batches_.clear();
  }

  World& world_;
  const Recorded& history_;
  std::function<std::size_t()> given_up_;
  std::size_t done_;
  std::size_t event_ = 0;
  LogBatch log_batch_;
  // By table id.
  std::map<std::string, std::pair<BatchBuilder, std::shared_ptr<const LoggedSchema>>> batches_;
};

// Either kind of reader, which also tells the world what has been released.
template <typename Reader>
class Releasing : public Reader {
 public:
  template <typename... Arguments>
  explicit Releasing(World& world, Arguments&&... arguments)
      : Reader{std::forward<Arguments>(arguments)...}, world_{world} {}

  void release(const Position& position) final {
    const auto lock = world_.enter();
    world_.released = std::max(world_.released, index_of(position));
  }

 private:
  World& world_;
};

template <typename Recorded>
class SimulatedSource : public Source, public TableScanner {
 public:
  SimulatedSource(World& world, const Recorded& history) : world_{world}, history_{history} {}

  std::string identity() final { return "model"; }

  Retention retention(const Position& /*position*/, std::chrono::milliseconds /*lag*/) final { return {}; }

  Position head() final {
    const auto lock = world_.enter();
    return std::to_string(history_.head());
  }

  bool includes(std::string_view later, std::string_view earlier) const final {
    return index_of(later) >= index_of(earlier);
  }

  std::vector<Discovered> discover() final {
    const auto lock = world_.enter();
    std::vector<Discovered> tables;
    for (const auto& [id, table] : history_.tables_now()) tables.push_back(table.discovered(id));
    return tables;
  }

  void scan(const ReadRequest& table, const Chunk& chunk, const Position& floor,
            const std::function<bool(const Piece&)>& take) final {
    for (std::optional rest = chunk; rest;) {
      require_no_obstacle(table.table.name);
      const Bounds bounds = absl::StrSplit(*rest, ' ');
      const Piece piece = next_piece(table, bounds, floor);
      rest = take(piece) ? piece.rest : std::nullopt;
    }
  }

 protected:
  // A chunk is "FROM BELOW".
  using Bounds = std::pair<std::string, std::string>;

  World& world() { return world_; }
  const Recorded& history() const { return history_; }

 private:
  void require_no_obstacle(const TableName& table) {
    const auto lock = world_.enter();
    if (const auto obstacle = world_.obstacle_of(table); obstacle && world_.dice.percent(30))
      throw Error{*obstacle};
  }

  virtual Piece next_piece(const ReadRequest& table, const Bounds& bounds, const Position& floor) = 0;

  World& world_;
  const Recorded& history_;
};

}  // namespace logwake::testing
