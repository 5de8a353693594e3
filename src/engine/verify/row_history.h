#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stop_token>

#include "engine/tables/log_consumer_base.h"
#include "engine/verify/sides.h"

namespace logwake {

// For a source that cannot be read as of a past position. A row that keeps changing is in the log, and its
// last change up to a position tells what it was there.
class RowHistory final : private LogConsumerBase {
 public:
  // It begins at the state's position, which has to lie before the one that `read` is given.
  RowHistory(const TableSides& sides, State state);

  // Hands over the table's changes up to `position`, in order. A row that was logged in other columns than
  // these comes as partial. False if some changes cannot be read.
  bool read(const Position& position, std::span<const Column> columns, const std::stop_token& stop,
            std::function<void(const Change&)> take);

 private:
  void handle(Event event) override;
  std::optional<KnownTable> find(const std::string& id) const override;
  void unsubscribe(const std::set<std::string>& /*table_ids*/) override {}

  void hand_over(RowsChanged& event) const;
  bool follow(const SchemaChanged& event);

  State state_;
  Source& source_;
  std::string table_id_;
  std::unique_ptr<LogReader> log_;
  Position until_;
  std::span<const Column> columns_;
  std::function<void(const Change&)> take_;
  bool has_changed_ = false;  // The table has changed in a way that the log's rows do not show.
};

}  // namespace logwake
