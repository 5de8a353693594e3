// Runs the real engine over in-memory connectors. Before every call on them the source may change, the
// connection may break, the process may die, or it may freeze while another takes over. A table may also
// meet an obstacle, or lose it.

#include <cstdlib>
#include <ranges>

#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include "base/random_id.h"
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
  int crashes_during_pauses = 0;
  int replayed_commits = 0;
  int patched_rows = 0;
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
    settings_.first_table_back_off = settings_.longest_table_back_off = 0ms;
    settings_.changelog = dice.percent(35);
    logs_expire_ = dice.percent(30);
    // A pause resyncs a mirror, which would repair what another sabotage has broken.
    meets_obstacles_ =
        sabotage == Sabotage::none ? dice.percent(50) : sabotage == Sabotage::keeps_no_log_for_paused;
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
      world_.obstacles.clear();
      run_process(true);
      check_end();
      tally_.patched_rows += world_.patched_rows;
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
                              .sink = [this] { return simulated_sink(world_); }};
    const std::stop_source outer = std::exchange(stop_, {});
    try {
      run_pipeline(endpoints, settings, {.process = random_id(), .predecessor = world_.progress.owner},
                   metrics, stop_.get_token());
    } catch (const Crash&) {
      if (has_pause_) ++tally_.crashes_during_pauses;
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
      request_resync(*simulated_sink(world_), {static_cast<int>(dice.between(1, 3))});
    if (fault > 20 && fault < 50 && meets_obstacles_) toggle_obstacle();
    if (fault == 20 && logs_expire_) {
      for (auto writes = dice.below(10); writes > 0; --writes) world_.history->write(dice);
      world_.expired = world_.history->head();
    }
    if (fault > 993 && settings_.workers == 1 && !frozen_) {
      frozen_ = has_had_two_writers_ = true;
      run_process(true);
      frozen_ = false;
      ++tally_.woken_writers;
    }
  }

  void toggle_obstacle() {
    const std::string table = *world_.dice.any_of(table_names);
    if (world_.obstacles.erase(table) == 0)
      world_.obstacles[table] = world_.dice.percent(50) ? Remedy::postpone : Remedy::intervene;
  }

  void check_commit() {
    const auto state = state_store::load(world_.progress);
    if (!state) throw Violation{"a commit left no progress"};
    const auto position = std::stoul(state->position);
    if (position < std::exchange(world_.committed, position)) throw Violation{"the position moved back"};
    has_pause_ = std::ranges::any_of(state->tables | std::views::values, &Table::is_set_aside);
    for (const auto& table : state->tables | std::views::values) {
      if (table.is_set_aside()) check_paused(table);
      if (!table.is_set_aside()) check_table(table, position);
    }
  }

  // A changelog loses no history by a pause. A replaced process that wakes can still give up the kept log.
  void check_paused(const Table& table) {
    const auto own = table.pause.and_then(&Pause::position).transform([](const Position& text) {
      return std::stoul(text);
    });
    const bool has_lost_log = table.pause && std::string_view{table.pause->cause.what()}.contains("are lost");
    if (has_lost_log && !logs_expire_ && !has_had_two_writers_)
      throw Violation{"the log was not kept for a paused table"};
    if (!own && settings_.changelog && table.is_in_sync())
      throw Violation{"a paused changelog has no position"};
    if (!own) return;
    if (*own > world_.committed) throw Violation{"a paused table is ahead of the others"};
    if (const auto last = own_positions_.find(table.number);
        last != own_positions_.end() && last->second < *own)
      ++tally_.replayed_commits;
    own_positions_[table.number] = *own;
    check_table(table, *own);
  }

  // Exactly once, and transactions whole: a table that is past its copy equals the source at its position.
  void check_table(const Table& table, std::size_t position) {
    const auto tables = world_.history->tables_at(position);
    const auto* attached = std::get_if<Attached>(&table.phase);
    if (attached == nullptr || attached->copying() || !tables.contains(table.source.id)) return;
    if (position < std::max(world_.newest_view, std::stoul(attached->start.position))) return;
    // The catalog is polled, so the structure of a SQL table can trail its position.
    const TableContents& source = tables.at(table.source.id);
    if (source.schema && source.schema->fingerprint != table.mapping.source_schema->fingerprint) return;
    ++tally_.exact_commits;
    require_equal(world_.tables.at(table.name()), table.mapping, source);
  }

  void check_end() const {
    std::map<std::string, TableContents> sources;
    for (const auto& table : world_.history->tables_at(world_.history->head()) | std::views::values) {
      if (table.name != unselected) sources[table.name] = table;
    }
    const State state = state_store::require(world_.progress, settings_.name);
    if (!std::ranges::all_of(world_.tables | std::views::keys,
                             [&](const TableName& name) { return state.table_named(name) != nullptr; }))
      throw Violation{"the sink has a table that is not stored"};
    if (world_.kept) throw Violation{"in the end, the log is still kept"};
    for (const auto& table : state.tables | std::views::values) {
      if (table.pause) throw Violation{"in the end, " + table.name().text() + " is still paused"};
      if (std::holds_alternative<Missing>(table.phase)) continue;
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
  bool meets_obstacles_ = false;
  bool has_pause_ = false;
  std::map<int, std::size_t> own_positions_;
  bool frozen_ = false;
  bool has_had_two_writers_ = false;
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
  EXPECT_GT(tally.crashes_during_pauses, seeds() / 2);
  EXPECT_GT(tally.replayed_commits, seeds() / 4);
  EXPECT_EQ(std::cmp_greater(tally.patched_rows, seeds() / 10), GetParam().name == sql_into_tables.name)
      << tally.patched_rows;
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

TEST_F(Model, ALogThatIsNotKeptForAPausedTableIsNoticed) {
  expect_noticed(sql_into_tables, Sabotage::keeps_no_log_for_paused);
}

INSTANTIATE_TEST_SUITE_P(Each, Model, ::testing::ValuesIn(scenarios),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace logwake::testing
