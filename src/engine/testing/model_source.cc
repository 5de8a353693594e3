#include <algorithm>
#include <ranges>

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include "engine/testing/world.h"
#include "formats/bson/builder.h"

namespace logwake::testing {
namespace {

std::size_t index_of(std::string_view position) { return std::stoul(std::string{position}); }

// Delivers as awkwardly as the interface allows: late, in parts, and often without the document.
class ModelLog final : public Log {
 public:
  ModelLog(World& world, std::size_t from) : world_{world}, done_{from} {}

  std::optional<Stretch> next(std::chrono::milliseconds /*wait*/) override {
    const auto lock = world_.enter();
    if (world_.released > world_.committed) throw Violation{"the log was released before it was committed"};
    if (done_ < std::max(world_.expired, world_.released)) throw Error{Remedy::resync, "the log is gone"};
    if (done_ == world_.history.head() || world_.dice.percent(15)) return std::nullopt;

    Stretch stretch;
    std::map<std::string, BatchBuilder> batches;
    const auto close_batches = [&] {
      for (auto& batch : batches | std::views::values) stretch.entries.emplace_back(batch.finish());
      batches.clear();
    };
    for (auto budget = world_.dice.between(1, 8); budget > 0 && done_ < world_.history.head(); --budget) {
      const auto& events = world_.history.at(done_ + 1).events;
      if (event_ == events.size()) {
        event_ = 0;
        ++done_;
      } else if (const auto* row = std::get_if<RowEvent>(&events[event_++])) {
        append(batches.try_emplace(row->table.id, row->table).first->second, *row);
      } else {
        close_batches();
        stretch.entries.emplace_back(std::get<TableEvent>(events[event_ - 1]));
      }
    }
    close_batches();
    if (event_ == 0) stretch.end = std::to_string(done_);
    if (world_.sabotage == Sabotage::release_before_commit)
      world_.released = std::max(world_.released, done_);
    return stretch;
  }

 private:
  void append(BatchBuilder& batch, const RowEvent& row) const {
    const auto position = std::to_string(done_ + 1);
    Change change{.op = row.op, .key = row.key, .position = position};
    if (row.op == Op::insert || (row.op == Op::update && world_.dice.percent(40)))
      change.document = row.document;
    batch.append(change);
  }

  World& world_;
  std::size_t done_;
  std::size_t event_ = 0;
};

class ModelSource final : public Source {
 public:
  explicit ModelSource(World& world) : world_{world} {}

  std::vector<Error> check() override { return {}; }
  std::string identity() override { return "model"; }
  bool recognizes(const Acquaintance& earlier) override { return earlier.identity == identity(); }

  std::vector<Discovered> discover() override {
    const auto lock = world_.enter();
    std::vector<Discovered> tables;
    for (const auto& [id, table] : world_.history.at(world_.history.head()).database) {
      tables.push_back({.table = {.name = {.space = space, .name = table.name}, .id = id}});
    }
    return tables;
  }

  Position head() override {
    const auto lock = world_.enter();
    return std::to_string(world_.history.head());
  }

  bool includes(std::string_view later, std::string_view earlier) const override {
    return index_of(later) >= index_of(earlier);
  }

  // A chunk is "FROM BELOW": keys in hexadecimal, which sorts as they do.
  CopyPlan split(const Projection& /*table*/, int /*workers*/) override {
    const auto lock = world_.enter();
    const auto bound = [](std::int64_t id) {
      return absl::BytesToHexString(bson::Builder{"_id", id}.view().bytes());
    };
    return {.chunks = {"0 " + bound(3), bound(3) + " " + bound(7), bound(7) + " z"}, .start = {head()}};
  }

  void scan(const Projection& table, const Chunk& chunk, const Position& floor,
            const std::function<bool(const Piece&)>& take) override {
    std::pair<std::string, std::string> range = absl::StrSplit(chunk, ' ');
    for (bool more = true; more;) {
      const Piece piece = next_piece(table.table, range, index_of(floor));
      more = take(piece) && piece.rest;
    }
  }

  void fetch(const Projection& table, std::span<const std::string_view> keys, std::string_view at,
             const std::function<void(const Batch&)>& take) override {
    if (keys.empty()) return;
    auto lock = world_.enter();
    const auto documents =
        view(table.table, world_.dice.percent(80) ? index_of(at) : any_time_since(index_of(at)));
    lock.unlock();
    BatchBuilder found{table.table};
    for (const auto key : keys) {
      if (const auto row = documents.find(std::string{key}); row != documents.end()) {
        found.append({.key = key, .document = row->second});
      }
    }
    take(found.finish());
  }

  Position locate(const std::string& start) override { return start; }

  std::unique_ptr<Log> follow(const Position& from, const Selection& /*selection*/,
                              Detail /*detail*/) override {
    const auto lock = world_.enter();
    return std::make_unique<ModelLog>(world_, index_of(from));
  }

  void release(const Position& position) override {
    const auto lock = world_.enter();
    world_.released = std::max(world_.released, index_of(position));
  }

 private:
  std::size_t any_time_since(std::size_t floor) { return world_.dice.between(floor, world_.history.head()); }

  std::map<std::string, std::string> view(const SourceTable& table, std::size_t time) {
    world_.newest_view = std::max(world_.newest_view, time);
    const auto& database = world_.history.at(time).database;
    return database.contains(table.id) ? database.at(table.id).documents
                                       : std::map<std::string, std::string>{};
  }

  Piece next_piece(const SourceTable& table, std::pair<std::string, std::string>& range, std::size_t floor) {
    const auto lock = world_.enter();
    if (world_.sabotage == Sabotage::scan_older_than_floor) floor -= std::min(floor, 2UZ);
    BatchBuilder rows{table};
    auto budget = world_.dice.between(1, 3);
    for (const auto& [key, document] : view(table, any_time_since(floor))) {
      const auto place = absl::BytesToHexString(key);
      if (place < range.first || place >= range.second) continue;
      if (budget-- == 0) {
        range.first = place;
        return {.rows = rows.finish(), .rest = range.first + " " + range.second};
      }
      rows.append({.key = key, .document = document});
    }
    return {.rows = rows.finish()};
  }

  World& world_;
};

}  // namespace

std::unique_ptr<Source> model_source(World& world) { return std::make_unique<ModelSource>(world); }

}  // namespace logwake::testing
