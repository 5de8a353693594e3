// Runs the real engine over in-memory connectors. Before every call on them the source may change, the
// connection may break, the process may die, or it may freeze while another takes over.

#include <cstdlib>
#include <ranges>

#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include "engine/commands/requests.h"
#include "engine/pipeline.h"
#include "engine/state_store.h"
#include "simulation/oracle.h"
#include "simulation/world.h"

namespace logwake::testing {
namespace {

// How often the faults that matter most were really met.
struct Tally {
  int woken_writers = 0;
  int late_commits = 0;
  int exact_commits = 0;
};

struct Scenario {
  const char* name;
  std::unique_ptr<History> (*history)();
  bool holds_lines;
};

constexpr Scenario documents_into_tables{"DocumentsIntoTables", document_history, false};
constexpr Scenario sql_into_tables{"SqlIntoTables", sql_history, false};
constexpr std::array scenarios{documents_into_tables, sql_into_tables,
                               Scenario{"DocumentsIntoLines", document_history, true},
                               Scenario{"SqlIntoLines", sql_history, true}};

class Simulation {
 public:
  Simulation(const Scenario& scenario, unsigned seed, Sabotage sabotage, int workers, Tally& tally)
      : world_{.dice = Dice{seed}, .sabotage = sabotage, .history = scenario.history()}, tally_{tally} {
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
    world_.holds_lines = scenario.holds_lines;
    world_.chance = [this] { let_chance_act(); };
    world_.after_commit = [this] { check_commit(); };
    for (auto writes = dice.below(30); writes > 0; --writes) world_.history->write(dice);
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
    PipelineMetrics metrics;
    const Endpoints endpoints{.source = [this] { return world_.history->open(world_); },
                              .sink = [this] { return model_sink(world_); }};
    const std::stop_source outer = std::exchange(stop_, {});
    try {
      run_pipeline(endpoints, settings, std::string{world_.progress.owner}, metrics, stop_.get_token());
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
    if (dice.percent(12)) world_.history->write(dice);
    const auto fault = dice.below(1000);
    if (fault < 8) throw Error{Remedy::retry, "the connection broke"};
    if (fault < 14) throw Crash{};
    if (fault < 17) stop_.request_stop();
    if (fault > 980 && fault < 984)
      request_resync(*model_sink(world_), {.number = static_cast<int>(dice.between(1, 3))});
    if (fault == 20 && logs_expire_) {
      for (auto writes = dice.below(10); writes > 0; --writes) world_.history->write(dice);
      world_.expired = world_.history->head();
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
    const auto state = state_store::load(world_.progress);
    if (!state) throw Violation{"a commit left no progress"};
    const auto position = std::stoul(state->position);
    if (position < std::exchange(world_.committed, position)) throw Violation{"the position moved back"};
    const auto tables = world_.history->tables_at(position);
    for (const auto& table : state->tables | std::views::values) {
      const auto* attached = std::get_if<Attached>(&table.phase);
      if (attached == nullptr || attached->copying() || !tables.contains(table.source.id)) continue;
      if (position < std::max(world_.newest_view, std::stoul(attached->start.position))) continue;
      // The catalog is polled, so the structure of a SQL table can trail its position.
      const TableContents& source = tables.at(table.source.id);
      if (source.schema && source.schema->fingerprint != table.mapping.source_schema->fingerprint) continue;
      ++tally_.exact_commits;
      require_equal(world_.tables.at(table.name()), table.mapping, source);
    }
  }

  void check_end() const {
    std::map<std::string, TableContents> sources;
    for (const auto& table : world_.history->tables_at(world_.history->head()) | std::views::values) {
      if (table.name != unselected) sources[table.name] = table;
    }
    const State state = state_store::require(world_.progress, settings_.name);
    if (state.tables.size() != world_.tables.size())
      throw Violation{"the sink has a table that is not stored"};
    for (const auto& table : state.tables | std::views::values) {
      const SinkTable& stored = world_.tables.at(table.name());
      const auto source = sources.extract(table.name().name);
      require_equal(stored, table.mapping, source ? source.mapped() : TableContents{});
      require_each_change_once(stored, table.mapping, *world_.history);
    }
    if (!sources.empty()) throw Violation{"in the end, the sink lacks " + sources.begin()->first};
  }

  World world_;
  Tally& tally_;
  Settings settings_;
  std::stop_source stop_;
  int calls_left_ = 400;
  bool logs_expire_ = false;
  bool frozen_ = false;
};

class Model : public ::testing::TestWithParam<Scenario> {
 protected:
  void SetUp() override { spdlog::set_level(spdlog::level::off); }

  static unsigned seeds() {
    const char* count = std::getenv("LOGWAKE_MODEL_SEEDS");  // NOLINT(concurrency-mt-unsafe)
    return count == nullptr ? 1000 : static_cast<unsigned>(std::stoul(count));
  }

  void expect_noticed(const Scenario& scenario, Sabotage sabotage) {
    const auto fails = [&](unsigned seed) {
      return Simulation(scenario, seed, sabotage, 1, tally).run().has_value();
    };
    EXPECT_GT(std::ranges::count_if(std::views::iota(0U, 100U), fails), 5)
        << std::to_underlying(sabotage) + 0;
  }

  Tally tally;
};

TEST_P(Model, TheSinkIsExactThroughEveryFault) {
  for (unsigned seed = 0; seed < seeds(); ++seed) {
    ASSERT_EQ(Simulation(GetParam(), seed, Sabotage::none, 1, tally).run(), std::nullopt) << "seed " << seed;
  }
  EXPECT_GT(tally.woken_writers, seeds());
  EXPECT_GT(tally.late_commits, seeds() / 2);
  EXPECT_GT(tally.exact_commits, seeds() * 5);
}

TEST_P(Model, TheSinkIsExactWithParallelWorkers) {
  for (unsigned seed = 0; seed < seeds() / 4; ++seed) {
    ASSERT_EQ(Simulation(GetParam(), seed, Sabotage::none, 3, tally).run(), std::nullopt) << "seed " << seed;
  }
}

TEST_P(Model, EachBrokenRuleOfCommittingIsNoticed) {
  for (const auto sabotage :
       {Sabotage::release_before_commit, Sabotage::progress_apart_from_data, Sabotage::no_fencing})
    expect_noticed(GetParam(), sabotage);
}

TEST_F(Model, EachBrokenRuleOfCopyingIsNoticed) {
  expect_noticed(documents_into_tables, Sabotage::scan_older_than_floor);
  expect_noticed(documents_into_tables, Sabotage::log_not_held);
  expect_noticed(sql_into_tables, Sabotage::log_not_held);
  expect_noticed(sql_into_tables, Sabotage::no_cut);
  expect_noticed(sql_into_tables, Sabotage::rewrite_leaves_no_trace);
}

INSTANTIATE_TEST_SUITE_P(Each, Model, ::testing::ValuesIn(scenarios),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace logwake::testing
