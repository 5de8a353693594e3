#include <algorithm>

#include <absl/strings/escaping.h>

#include "connectors/kit/document_log_reader.h"
#include "formats/bson/builder.h"
#include "simulation/document_history.h"
#include "simulation/simulated_source.h"

namespace logwake::testing {
namespace {

// This log often sends an update without its document.
class DocumentLog final : public ModelLog<DocumentHistory> {
 public:
  using ModelLog::ModelLog;

 protected:
  void deliver(const DocumentHistory::LoggedEvent& event, std::size_t position) override {
    const auto* row = std::get_if<RowEvent>(&event);
    if (row == nullptr) {
      add(std::get<TableEvent>(event));
      return;
    }
    const auto text = std::to_string(position);
    Change change{.op = row->op, .key = row->key, .position = text};
    if (row->op == Op::insert || (row->op == Op::update && dice().percent(40))) change.after = row->after;
    add(row->table, change, nullptr);
  }
};

// This source keeps its log by age alone.
class DocumentSource final : public SimulatedSource<DocumentHistory> {
 public:
  using SimulatedSource::SimulatedSource;

  // The bounds are keys in hexadecimal, which sorts as they do.
  CopyPlan split(const ReadRequest& /*table*/, int /*workers*/) override {
    const auto lock = world().enter();
    const auto bound = [](std::int64_t id) {
      return absl::BytesToHexString(bson::Builder{"_id", id}.view().bytes());
    };
    return {.chunks = {"0 " + bound(3), bound(3) + " " + bound(7), bound(7) + " z"}, .start = {head()}};
  }

  void fetch(const ReadRequest& table, std::span<const std::string_view> keys, std::string_view at,
             const std::function<void(const Batch&)>& take) override {
    if (keys.empty()) return;
    auto lock = world().enter();
    const auto documents =
        view(table.table, world().dice.percent(80) ? index_of(at) : any_time_since(index_of(at)));
    lock.unlock();
    BatchBuilder found{table.table};
    for (const auto key : keys) {
      if (const auto row = documents.find(std::string{key}); row != documents.end()) {
        found.append({.key = key, .after = row->second});
      }
    }
    take(found.finish());
  }

  std::unique_ptr<LogReader> follow(const Position& from, const Selection& /*selection*/,
                                    ChangeDetail /*detail*/) override {
    const auto lock = world().enter();
    auto log = std::make_unique<DocumentLog>(world(), history(), index_of(from), [] { return 0UZ; });
    return std::make_unique<Releasing<DocumentLogReader>>(world(), *this, std::move(log), from, false);
  }

 private:
  std::size_t any_time_since(std::size_t floor) { return world().dice.between(floor, history().head()); }

  std::map<std::string, std::string> view(const SourceTable& table, std::size_t time) {
    world().newest_view = std::max(world().newest_view, time);
    const auto& tables = history().at(time).tables;
    return tables.contains(table.id) ? tables.at(table.id).documents : std::map<std::string, std::string>{};
  }

  Piece next_piece(const ReadRequest& table, const Bounds& bounds, const Position& floor) override {
    const auto lock = world().enter();
    auto oldest = index_of(floor);
    if (world().sabotage == Sabotage::scan_older_than_floor) oldest -= std::min(oldest, 2UZ);
    BatchBuilder rows{table.table};
    auto budget = world().dice.between(1, 3);
    for (const auto& [key, document] : view(table.table, any_time_since(oldest))) {
      const auto place = absl::BytesToHexString(key);
      if (place < bounds.first || place >= bounds.second) continue;
      if (budget-- == 0) return {.rows = rows.finish(), .rest = place + " " + bounds.second};
      rows.append({.key = key, .after = document});
    }
    return {.rows = rows.finish()};
  }
};

}  // namespace

std::unique_ptr<Source> DocumentHistory::open(World& world) const {
  return std::make_unique<DocumentSource>(world, *this);
}

}  // namespace logwake::testing
