#pragma once

#include <map>
#include <optional>

#include "engine/commit.h"
#include "engine/tables/lifecycle.h"
#include "engine/tables/log_consumer_base.h"

namespace logwake {

// Applies a log's events to the tables in the context's scope, all in one commit until that is submitted.
class EventApplier final : public LogConsumerBase {
 public:
  explicit EventApplier(const Context& context)
      : LogConsumerBase{context.source, context.settings, context.scope()},
        context_{&context},
        lifecycle_{context} {}

  void handle(Event event) override;
  void unsubscribe(const std::set<std::string>& table_ids) override;

  // A replay ends where the pipeline is, so that its table can join the others there.
  std::optional<Position> read_limit() const override;

  bool has_commit() const { return commit_.has_value(); }
  bool has_changes() const { return !changes_.empty(); }
  bool has_altered() const { return commit_ && commit_->has_altered(); }
  Commit& open_commit() { return commit_ ? *commit_ : commit_.emplace(*context_); }
  void submit();
  void discard() { commit_.reset(); }

 private:
  void apply(RowsChanged& event);
  void apply(SchemaChanged& event);
  void apply(NeedsResync& event);
  void apply(NameVacated& event);
  void apply(RowsUnreadable& event);
  void apply(auto& event);
  void give_up_background_copy(const std::string& table_id);

  const Context* context_;
  TableLifecycle lifecycle_;
  std::optional<Commit> commit_;
  std::map<TableName, std::int64_t> changes_;  // Of the open commit.
};

}  // namespace logwake
