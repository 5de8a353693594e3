// Runs the real engine over in-memory connectors. Before every call on them the source may change, the
// connection may break, the process may die, or it may freeze while another takes over.

#include <cstdlib>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include "engine/ledger.h"
#include "engine/pipeline.h"
#include "engine/requests.h"
#include "engine/testing/world.h"
#include "formats/bson/view.h"

namespace logwake::testing {
namespace {

using namespace std::chrono_literals;

std::string spelled(const bson::Element& field) {
  return field.is_integer() ? std::to_string(field.integer()) : std::string{field.string()};
}

std::multiset<TextRow> rows_of(const SourceRows& table) {
  std::multiset<TextRow> rows;
  for (const auto& document : table.documents | std::views::values) {
    TextRow row;
    for (const auto& field : bson::Document{document}) {
      row[std::string{field.name()}] = spelled(field);
    }
    rows.insert(row);
  }
  return rows;
}

// A changelog is folded by key.
std::multiset<TextRow> rows_of(const SinkTable& table) {
  std::map<std::string, TextRow> rows;
  for (auto row : table.rows | std::views::values) {
    const auto op = row["_op"];
    const auto key = row["_id"] + " " + row["_id_type"];
    std::erase_if(row, [](const auto& cell) { return cell.first.starts_with('_') && cell.first != "_id"; });
    rows[key] = row;
    if (op == "d") rows.erase(key);
    if (op == "t") rows.clear();
  }
  return {std::from_range, rows | std::views::values};
}

// A change is known by its position and key; one transaction can change a key more than once.
void require_each_change_once(const SinkTable& table, const History& history) {
  std::map<std::pair<std::size_t, std::string>, int> counts;
  for (auto row : table.rows | std::views::values) {
    if (row["_op"] == "c" || row["_op"] == "u") ++counts[{std::stoul(row["_position"]), row["_id"]}];
  }
  for (const auto& [change, count] : counts) {
    int written = 0;
    for (const auto& event : history.at(change.first).events) {
      const auto* row = std::get_if<RowEvent>(&event);
      if (row == nullptr || row->op == Op::remove) continue;
      if (spelled(bson::Document{row->key}.first()) == change.second) ++written;
    }
    if (count > written) throw Violation{"a change was logged twice"};
  }
}

// How often the faults that matter most were really met.
struct Tally {
  int woken_writers = 0;
  int late_commits = 0;
  int exact_commits = 0;
};

class Simulation {
 public:
  Simulation(unsigned seed, Sabotage sabotage, int workers, Tally& tally)
      : world_{seed, sabotage}, tally_{tally} {
    auto& dice = world_.dice;
    settings_.selection.add(std::string{"!"} + unselected);
    settings_.workers = workers;
    if (workers == 1) settings_.comparisons = std::launch::deferred;
    // Either end of each interval, so that the clock decides nothing.
    settings_.commit_interval = dice.percent(70) ? 0h : 1h;
    settings_.idle_interval = dice.percent(50) ? 0h : 1h;
    settings_.first_back_off = settings_.request_interval = 0ms;
    settings_.changelog = dice.percent(35);
    logs_expire_ = dice.percent(30);
    world_.gathers_commits = dice.percent(30);
    world_.chance = [this] { let_chance_act(); };
    world_.after_commit = [this] { check_commit(); };
    for (auto writes = dice.below(30); writes > 0; --writes) world_.history.write(dice);
  }

  // What went wrong, if anything.
  std::optional<std::string> run() {
    try {
      while (calls_left_ > 0) run_process(world_.dice.percent(20));
      world_.faulty = false;
      run_process(true);
      check_end();
      return std::nullopt;
    } catch (const std::exception& fault) {
      return fault.what();
    }
  }

 private:
  void run_process(bool once) {
    Settings settings = settings_;
    settings.once = once;
    if (world_.faulty && world_.dice.percent(15)) settings.selection.add("!c");
    Meter meter;
    const Connectors connectors{.source = [this] { return model_source(world_); },
                                .sink = [this] { return model_sink(world_); }};
    const std::stop_source outer = std::exchange(stop_, {});
    try {
      run_pipeline(connectors, settings, std::string{world_.progress.owner}, meter, stop_.get_token());
    } catch (const Crash&) {  // NOLINT(bugprone-empty-catch): the next process starts.
    } catch (const Error& error) {
      if (error.remedy() != Remedy::stand_down || !world_.faulty) throw;
    }
    stop_ = outer;
  }

  void let_chance_act() {
    auto& dice = world_.dice;
    if (!world_.in_flight.empty() && dice.percent(20)) {
      ++tally_.late_commits;
      for (const auto& commit : std::exchange(world_.in_flight, {})) commit();
    }
    if (--calls_left_ < -100'000) throw Violation{"it never catches up"};
    if (!world_.faulty) return;
    if (calls_left_ <= 0) throw Crash{};
    if (dice.percent(12)) world_.history.write(dice);
    const auto fault = dice.below(1000);
    if (fault < 8) throw Error{Remedy::retry, "the connection broke"};
    if (fault < 14) throw Crash{};
    if (fault < 17) stop_.request_stop();
    if (fault > 980 && fault < 984)
      request_resync(*model_sink(world_), {.number = static_cast<int>(dice.between(1, 3))});
    if (fault == 20 && logs_expire_) {
      for (auto writes = dice.below(10); writes > 0; --writes) world_.history.write(dice);
      world_.expired = world_.history.head();
    }
    if (fault > 993 && settings_.workers == 1 && !frozen_) {
      frozen_ = true;
      run_process(true);
      frozen_ = false;
      ++tally_.woken_writers;
    }
  }

  // Exactly once, and transactions whole: a table that is past its copy equals the source at the position.
  void check_commit() {
    const auto state = ledger::load(world_.progress);
    if (!state) throw Violation{"a commit left no progress"};
    const auto position = std::stoul(state->position);
    if (position < std::exchange(world_.committed, position)) throw Violation{"the position moved back"};
    const auto& database = world_.history.at(position).database;
    for (const auto& table : state->tables | std::views::values) {
      const auto* attached = std::get_if<Attached>(&table.phase);
      if (attached == nullptr || attached->copying() || !database.contains(table.source.id)) continue;
      if (position < std::max(world_.newest_view, std::stoul(attached->start.position))) continue;
      ++tally_.exact_commits;
      if (rows_of(world_.tables.at(table.name())) != rows_of(database.at(table.source.id))) {
        throw Violation{fmt::format("{} differs from the source at {}", table.name().text(), position)};
      }
    }
  }

  void check_end() const {
    std::map<std::string, std::multiset<TextRow>> source;
    std::map<std::string, std::multiset<TextRow>> sink;
    for (const auto& table : world_.history.at(world_.history.head()).database | std::views::values) {
      if (table.name != unselected && !table.documents.empty()) source[table.name] = rows_of(table);
    }
    for (const auto& [name, table] : world_.tables) {
      if (!rows_of(table).empty()) sink[name.name] = rows_of(table);
      require_each_change_once(table, world_.history);
    }
    if (source != sink) throw Violation{"in the end, the mirror differs from the source"};
  }

  World world_;
  Tally& tally_;
  Settings settings_;
  std::stop_source stop_;
  int calls_left_ = 400;
  bool logs_expire_ = false;
  bool frozen_ = false;
};

class Model : public ::testing::Test {
 protected:
  void SetUp() override { spdlog::set_level(spdlog::level::off); }

  static unsigned seeds() {
    const char* count = std::getenv("LOGWAKE_MODEL_SEEDS");  // NOLINT(concurrency-mt-unsafe)
    return count == nullptr ? 1000 : static_cast<unsigned>(std::stoul(count));
  }

  Tally tally;
};

TEST_F(Model, TheMirrorIsExactThroughEveryFault) {
  for (unsigned seed = 0; seed < seeds(); ++seed) {
    ASSERT_EQ(Simulation(seed, Sabotage::none, 1, tally).run(), std::nullopt) << "seed " << seed;
  }
  EXPECT_GT(tally.woken_writers, seeds());
  EXPECT_GT(tally.late_commits, seeds() / 2);
  EXPECT_GT(tally.exact_commits, seeds() * 5);
}

TEST_F(Model, TheMirrorIsExactWithParallelWorkers) {
  for (unsigned seed = 0; seed < seeds() / 4; ++seed) {
    ASSERT_EQ(Simulation(seed, Sabotage::none, 3, tally).run(), std::nullopt) << "seed " << seed;
  }
}

TEST_F(Model, EachBrokenRuleIsNoticed) {
  for (const auto sabotage :
       {Sabotage::scan_older_than_floor, Sabotage::log_not_held, Sabotage::release_before_commit,
        Sabotage::progress_apart_from_data, Sabotage::no_fencing}) {
    const auto fails = [&](unsigned seed) { return Simulation(seed, sabotage, 1, tally).run().has_value(); };
    EXPECT_GT(std::ranges::count_if(std::views::iota(0U, 100U), fails), 5)
        << std::to_underlying(sabotage) + 0;
  }
}

}  // namespace
}  // namespace logwake::testing
