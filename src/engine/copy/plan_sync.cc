#include "engine/copy/plan_sync.h"

#include <ranges>

#include "engine/pause/pauser.h"
#include "engine/tables/discovery.h"
#include "engine/tables/lifecycle.h"
#include "rows/tuples/choose_columns.h"

namespace logwake {
namespace {

// Takes each step for all the tables before the next, so that a connector can answer for them together.
class SyncPlanner {
 public:
  SyncPlanner(const Context& context, std::span<Table* const> tables) : context_{context} {
    for (Table* table : tables) plans_.push_back({.table = table});
  }

  std::vector<SyncPlan> run() && {
    subscribe();
    map_columns();
    split();
    confirm_columns();
    inspect_sink();
    set_key_paths();
    return std::move(plans_);
  }

 private:
  void subscribe() {
    Subscription* subscription = context_.subscription;
    if (subscription == nullptr) return;
    const auto added = together([&] { return subscription->add_all(sources()); });
    keep([&](const SyncPlan& plan) {
      return added.contains(plan.table->source.id) || subscription->add(plan.table->source);
    });
  }

  // If a table is gone or blocked, the next poll of the catalog tells.
  void map_columns() {
    const Descriptions described{context_.source, sources()};
    keep([&](SyncPlan& plan) {
      const Table& table = *plan.table;
      const auto found = describe_now(described, table.source, table.mapping, context_.encoding());
      if (!found && context_.settings.snapshot)
        throw Error{Remedy::retry, table.source.name.text() + " changed in the source"};
      if (!found) return false;
      require_columns_stay_out(table.mapping.source_schema.get(), found->schema.get(), table.source.name,
                               table.mapping.options);
      plan.mapping = context_.encoding().follow(table.mapping, found->schema);
      return true;
    });
  }

  void split() {
    const int workers = context_.settings.workers;
    auto* bulk = context_.source.extension<BulkPlanner>();
    auto known = together([&] {
      if (bulk == nullptr) return std::map<std::string, CopyPlan>{};
      const auto requests = plans_ | std::views::transform(std::bind_front(&SyncPlanner::request_for, this));
      return bulk->split_all(std::vector{std::from_range, requests}, workers);
    });
    keep([&](SyncPlan& plan) {
      const SourceTable& source = plan.table->source;
      auto copy = known.extract(source.id);
      try {
        plan.copy = copy ? std::move(copy.mapped())
                         : context_.source.as<TableScanner>().split(request_for(plan), workers);
      } catch (const StaleChunk&) {
        return false;
      }
      if (context_.settings.polling)
        plan.copy.start.view = context_.source.as<Pollable>().poll(source, {}).cursor;
      return true;
    });
  }

  void confirm_columns() {
    const Descriptions described{context_.source, sources()};
    keep([&](const SyncPlan& plan) {
      const TableMapping& mapping = plan.mapping;
      if (!is_current(context_, described, *plan.table, mapping)) return false;
      // From here on, the log shows every row that takes a key.
      if (!mapping.options.key.empty() && !mapping.changelog &&
          has_unenforced_key(mapping.source_schema.get()))
        context_.source.as<KeyChecker>().require_key(request_for(plan));
      return true;
    });
  }

  void inspect_sink() {
    std::vector<TableName> names;
    for (const auto& plan : plans_) {
      if (!plan.mapping.only_appends()) names.push_back(plan.table->name());
    }
    const SinkTableStates sink{context_.sink, names};
    keep([&](SyncPlan& plan) {
      plan.is_filled = has_rows(sink, *plan.table);
      return true;
    });
  }

  void set_key_paths() {
    keep([&](SyncPlan& plan) {
      SourceTable source = plan.table->source;
      source.key_paths = plan.copy.key_paths;
      context_.encoding().set_key_paths(plan.mapping, source);
      return true;
    });
  }

  // Keeps the tables for which the step returns true.
  void keep(const std::function<bool(SyncPlan&)>& step) {
    std::vector<SyncPlan> kept;
    for (auto& plan : plans_) {
      if (context_.stop.stop_requested()) break;
      context_.pauser->guard(plan.table->source, plan.table->number, [&] {
        if (step(plan)) kept.push_back(std::move(plan));
      });
    }
    plans_ = std::move(kept);
  }

  auto together(const auto& request) const -> decltype(request()) {
    return plans_.size() > 1 ? unless_refused(request) : decltype(request()){};
  }

  std::vector<SourceTable> sources() const {
    return {std::from_range,
            plans_ | std::views::transform([](const SyncPlan& plan) { return plan.table->source; })};
  }

  ReadRequest request_for(const SyncPlan& plan) const {
    ReadRequest request =
        CompiledMapping{context_.encoding(), plan.mapping}.filter.scan_request(plan.table->source);
    request.names_as_of = context_.state.position;
    return request;
  }

  const Context& context_;
  std::vector<SyncPlan> plans_;
};

}  // namespace

std::vector<SyncPlan> plan_syncs(const Context& context, std::span<Table* const> tables) {
  return SyncPlanner{context, tables}.run();
}

// A column that was added before the start has values that neither the copy nor the log would bring.
bool is_current(const Context& context, const Descriptions& source, const Table& table,
                const TableMapping& mapping) {
  const auto now = describe_now(source, table.source, mapping, context.encoding());
  return now && std::ranges::equal(declared_columns(now->schema), declared_columns(mapping.source_schema));
}

}  // namespace logwake
