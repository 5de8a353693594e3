#include "engine/verify/verify.h"

#include <ranges>

#include <fmt/format.h>

#include "base/run_jobs.h"
#include "engine/commands/check.h"
#include "engine/commands/requests.h"
#include "engine/pipeline.h"
#include "engine/tables/discovery.h"
#include "engine/verify/catch_up_waiter.h"
#include "engine/verify/recheck.h"
#include "rows/apply_options.h"

namespace logwake {
namespace {

constexpr int max_rechecks = 8;
constexpr int max_recomparisons = 4;
constexpr int max_column_checks = 4;
constexpr std::size_t max_held_pages = 16;
constexpr std::size_t samples_a_verdict = 3;

// The pipeline changed the table under the comparison, which has to start again.
struct Outdated : std::exception {};

// `stored` is empty where the sink has no columns to compare.
ColumnDifferences compare_columns(const TableMapping& mapping, std::span<const StoredColumn> stored) {
  ColumnDifferences differences;
  if (stored.empty()) return differences;
  for (const auto& column : mapping.schema.columns) {
    if (!std::ranges::contains(stored, column.name, &StoredColumn::name))
      differences.missing.push_back(column.name);
  }
  for (const auto& [name, is_own] : stored) {
    if (!std::ranges::contains(mapping.schema.columns, name, &Column::name))
      (is_own ? differences.extra : differences.users).push_back(name);
  }
  return differences;
}

bool has_same_columns(const TableMapping& a, const TableMapping& b) {
  return a.schema == b.schema &&
         std::ranges::equal(declared_columns(a.source_schema), declared_columns(b.source_schema));
}

TableVerdict paused(const TableName& table, const Pause& pause) {
  return {.table = table, .problem = fmt::format("it is paused: {}", pause.cause.what()), .is_held_up = true};
}

// Verifies tables. A suspect counts only if it differs, in the same way, twice running, with the pipeline
// passing the source's head before each read.
class TableCheck {
 public:
  TableCheck(Source& source, Sink& sink, CatchUpWaiter& waiter, const Settings& settings,
             const std::stop_token& stop)
      : source_{source}, sink_{sink}, waiter_{waiter}, settings_{settings}, stop_{stop} {}

  // Most of many tables are small and equal, so those are compared side by side first.
  std::vector<TableVerdict> run_all(std::span<const Discovered> group, bool wants_repair) {
    std::vector<std::optional<TableVerdict>> quick(group.size());
    if (group.size() > 1) {
      std::vector<SourceTable> sources;
      std::vector<TableName> names;
      for (const auto& found : group) {
        sources.push_back(found.table);
        names.push_back(destination(found.table.name, settings_.selection, sink_.encoding()));
      }
      waiter_.refresh();
      const Descriptions described{source_, sources};
      const SinkTableStates states{sink_, names};
      const Position head = source_.head();
      run_jobs(group.size(), settings_.workers, stop_, [&](std::size_t index, const auto& /*stop*/) {
        quick[index] = unless_refused([&] { return run_quickly(group[index], described, states, head); });
      });
    }
    std::vector<TableVerdict> verdicts;
    for (const auto& [found, verdict] : std::views::zip(group, quick))
      verdicts.push_back(verdict ? *verdict : run(found, wants_repair));
    return verdicts;
  }

  TableVerdict run(const Discovered& found, bool wants_repair) {
    const SourceTable& table = found.table;
    const auto name = destination(table.name, settings_.selection, sink_.encoding());
    if (found.obstacle)
      return {.table = name,
              .problem = fmt::format("it is blocked: {}", found.obstacle->what()),
              .is_held_up = true};
    source_schema_ = found.schema;
    const auto verdict = compare_in_sync(table, name, wants_repair);
    const Pause* pause = waiter_.pause_of(table);
    return pause != nullptr ? paused(name, *pause) : verdict;
  }

 private:
  // The verdict on a small table that is plainly equal, which needs no wait for the pipeline. Threads may
  // call this side by side.
  std::optional<TableVerdict> run_quickly(const Discovered& found, const Descriptions& described,
                                          const SinkTableStates& states, const Position& head) const {
    const Table* stored = waiter_.state().find(found.table.id);
    if (found.obstacle || stored == nullptr || stored->pause || !stored->is_in_sync() ||
        stored->source != found.table)
      return std::nullopt;
    const TableSides sides = sides_of(found.table, states);
    if (!sides.in_sink || has_other_columns(sides, described)) return std::nullopt;
    const auto comparison = compare_if_small(sides, head, stop_);
    if (!comparison || comparison->pages() > 0) return std::nullopt;
    const TableVerdict verdict{
        .table = stored->name(), .compared = comparison->rows, .columns = columns_of(sides)};
    return verdict.columns.any() ? std::nullopt : std::optional{verdict};
  }

  ColumnDifferences columns_of(const TableSides& sides) const {
    auto* lister = sides.in_sink ? sink_.extension<ColumnLister>() : nullptr;
    return compare_columns(sides.mapping(), lister != nullptr ? lister->columns(sides.mapping().schema.table)
                                                              : std::vector<StoredColumn>{});
  }

  // The verdict says nothing if the table is paused.
  TableVerdict compare_in_sync(const SourceTable& table, const TableName& name, bool wants_repair) {
    TableMapping last;
    for (int column_checks = 0;;) {
      waiter_.await_in_sync(table);
      if (waiter_.pause_of(table) != nullptr) return {};
      const TableSides sides = sides_of(table, sink_);
      const bool is_outdated = has_other_columns(sides, source_);
      const auto columns = columns_of(sides);
      // A running pipeline may be in the middle of following a change, or of the next one of many.
      if (!has_same_columns(std::exchange(last, sides.mapping()), sides.mapping())) column_checks = 0;
      if ((is_outdated || columns.any()) && waiter_.is_live() && ++column_checks < max_column_checks)
        continue;
      if (is_outdated) return {.table = name, .problem = "its columns have changed in the source"};
      if (!columns.missing.empty())
        return {.table = name, .columns = columns, .problem = "it lacks a column"};
      try {
        auto verdict = judge(sides, wants_repair);
        verdict.columns = columns;
        return verdict;
      } catch (const Outdated&) {    // NOLINT(bugprone-empty-catch): it goes round again.
      } catch (const StaleChunk&) {  // NOLINT(bugprone-empty-catch): likewise.
      } catch (const Error&) {
        waiter_.refresh();
        if (sides_of(table, sink_).mapping().schema.extends(sides.mapping().schema)) throw;
      }
    }
  }

  TableSides sides_of(const SourceTable& table, const SinkTableStates& states) const {
    const Table* stored = waiter_.state().find(table.id);
    const auto& selection = settings_.selection;
    const Encoding& encoding = sink_.encoding();
    if (stored == nullptr) {
      const auto mapping = encoding.start(destination(table.name, selection, encoding),
                                          {.table = table, .schema = source_schema_},
                                          selection.options(table.name), settings_.changelog);
      return {source_, sink_, settings_, table, compile(encoding, mapping), false};
    }
    if (stored->mapping.options != selection.options(stored->source.name)) {
      throw Error{Remedy::intervene, stored->name().text() + " was written with other options than these",
                  "give verify the same configuration as run, or run the pipeline with this one first"};
    }
    if (!stored->mapping.carries_key()) {
      throw Error{Remedy::intervene,
                  stored->name().text() + " leaves out its key, so its rows cannot be matched",
                  "select the other tables with --table"};
    }
    // Its rows are keyed as the pipeline last knew the source.
    SourceTable as_keyed = table;
    as_keyed.key_paths = stored->source.key_paths;
    const bool in_sink = states.of(stored->name()) != SinkTableState::absent;
    return {source_, sink_, settings_, as_keyed, compile(encoding, stored->mapping), in_sink};
  }

  static bool has_other_columns(const TableSides& sides, const Descriptions& described) {
    auto now = described.of(sides.table);
    if (!now || declared_columns(now->schema).empty()) return false;
    const auto& known = sides.mapping().source_schema;
    keep_column_ids(*now, known.get());
    return !std::ranges::equal(now->schema->columns, declared_columns(known),
                               [](const Column& a, const Column& b) {
                                 return a.id == b.id && a.name == b.name && a.has_type_of(b);
                               });
  }

  // A keyless table's rows cannot be asked for by key. So it is compared again, and only what differs every
  // time counts.
  Comparison compare_until_steady(const TableSides& sides) {
    Comparison steady = compare(sides, source_.head(), stop_);
    if (!sides.mapping().keyless) return steady;
    for (int round = 0; round < max_recomparisons && waiter_.is_live() && steady.pages() > 0 &&
                        steady.pages() <= max_held_pages;
         ++round) {
      waiter_.await_in_sync(sides.table);
      if (current(sides).mapping().schema != sides.mapping().schema) throw Outdated{};
      steady = common_suspects(steady, compare(sides, source_.head(), stop_));
    }
    return steady;
  }

  TableVerdict judge(const TableSides& sides, bool wants_repair) {
    const auto comparison = compare_until_steady(sides);
    const bool has_key = !sides.mapping().keyless;
    const bool repairs_by_key = has_key && sides.in_sink;
    TableVerdict verdict{.table = sides.mapping().schema.table, .compared = comparison.rows};
    std::vector<Suspect> examples;
    for (std::size_t page = 0; page < comparison.pages() && !stop_.stop_requested(); ++page) {
      auto suspects = comparison.page(page);
      const auto undecided = has_key ? confirm(sides, suspects) : std::vector<Suspect>{};
      verdict.too_volatile += std::ssize(undecided);
      for (const auto& suspect : suspects) {
        if (std::cmp_less(tally(verdict, suspect.verdict)++, samples_a_verdict)) examples.push_back(suspect);
      }
      // A row that keeps changing may be getting only patches, which would never mend it.
      suspects.append_range(undecided);
      const Table* table = waiter_.state().find(sides.table.id);
      if (wants_repair && table != nullptr && repairs_by_key && !suspects.empty())
        request_repair(sink_, *table, suspects);
    }
    const Table* table = waiter_.state().find(sides.table.id);
    if (wants_repair && table != nullptr && !repairs_by_key && verdict.differs())
      request_resync(sink_, {table->number});
    if (has_key && !examples.empty()) verdict.samples = describe(current(sides), examples);
    return verdict;
  }

  // Keeps the suspects that are confirmed, and returns those that changed too often to tell.
  std::vector<Suspect> confirm(const TableSides& sides, std::vector<Suspect>& suspects) {
    std::vector<Suspect> open = std::exchange(suspects, {});
    std::vector<RowPair> earlier;
    for (int round = 0; round < max_rechecks && !open.empty(); ++round) {
      // From the third round on, the open suspects are rows that keep changing.
      std::optional<RowHistory> history;
      if (round > 1 && source_.extension<PointInTimeReader>() == nullptr)
        history.emplace(sides, waiter_.state());
      waiter_.await_in_sync(sides.table);
      const auto pairs = recheck(current(sides), open, waiter_.is_live(), DigestDepth::rows, stop_,
                                 history ? &*history : nullptr);
      std::vector<Suspect> still_open;
      std::vector<RowPair> their_pairs;
      for (std::size_t i = 0; i < open.size(); ++i) {
        const auto verdict = pairs[i].verdict();
        if (!verdict) continue;
        open[i].verdict = *verdict;
        const bool is_decided = !waiter_.is_live() || (round > 0 && pairs[i].is_same_as(earlier[i]));
        (is_decided ? suspects : still_open).push_back(std::move(open[i]));
        if (!is_decided) their_pairs.push_back(pairs[i]);
      }
      open = std::move(still_open);
      earlier = std::move(their_pairs);
    }
    return open;
  }

  // The same sides, with the columns that the table has gained meanwhile.
  TableSides current(const TableSides& sides) const {
    TableSides now = sides_of(sides.table, sink_);
    if (now.in_sink != sides.in_sink ||
        now.mapping().identifying_columns() != sides.mapping().identifying_columns() ||
        now.mapping().keyless != sides.mapping().keyless)
      throw Outdated{};
    return now;
  }

  std::vector<DifferingRow> describe(const TableSides& sides, std::vector<Suspect>& examples) {
    const auto pairs = recheck(sides, examples, waiter_.is_live(), DigestDepth::columns, stop_);
    std::vector<DifferingRow> samples;
    for (const auto& [suspect, pair] : std::views::zip(examples, pairs)) {
      samples.emplace_back(suspect.verdict, sides.encoder().describe_key(suspect.key, suspect.source_key),
                           pair.differing_columns());
    }
    std::ranges::sort(samples, {},
                      [](const DifferingRow& sample) { return std::tie(sample.verdict, sample.key); });
    return samples;
  }

  static std::int64_t& tally(TableVerdict& table, Suspect::Verdict verdict) {
    if (verdict == Suspect::Verdict::missing) return table.missing;
    return verdict == Suspect::Verdict::extra ? table.extra : table.different;
  }

  Source& source_;
  Sink& sink_;
  CatchUpWaiter& waiter_;
  const Settings& settings_;
  const std::stop_token& stop_;
  std::shared_ptr<const SourceSchema> source_schema_;
};

// The selected tables of the source, and those that it has lost and the sink still follows.
std::vector<Discovered> tables_to_verify(std::vector<Discovered> tables, const State& state,
                                         const Selection& selection) {
  std::erase_if(tables, [&](const Discovered& found) {
    return (found.obstacle && !found.blocked) || !selection.includes(found.table.name);
  });
  for (const auto& table : state.followed()) {
    if (!selection.includes(table.source.name)) continue;
    const auto is_it = [&](const Discovered& found) { return found.table.id == table.source.id; };
    if (std::ranges::none_of(tables, is_it))
      tables.push_back({.table = table.source, .schema = table.mapping.source_schema});
  }
  for (const auto& pattern : selection.patterns) {
    const auto matches = [&](const Discovered& found) { return pattern.matches(found.table.name); };
    if (!pattern.is_name() || state.found_names.contains(pattern.text()) ||
        std::ranges::any_of(tables, matches))
      continue;
    throw Error{Remedy::intervene, fmt::format("there is no table '{}' to verify", pattern.text()),
                "correct the name; 'logwake status' lists the pipeline's tables"};
  }
  if (tables.empty())
    throw Error{Remedy::intervene, "the selection holds no table to verify",
                "see 'logwake status' for the pipeline's tables"};
  return tables;
}

}  // namespace

Verification verify(const Endpoints& endpoints, const Settings& settings, bool repair,
                    PipelineMetrics& metrics, const std::stop_token& stop) {
  const auto source = endpoints.source();
  const auto sink = endpoints.sink();

  CatchUpWaiter waiter{*source, *sink, settings, stop};
  require_same_pipeline(*source, waiter.state(), settings);
  // A changelog must not be repaired for changes that the log has yet to bring.
  if (repair && !waiter.is_live()) {
    await_requests(endpoints, settings, metrics, stop);
    waiter.refresh();
  }
  const auto tables = tables_to_verify(discover(*source, settings, sink->encoding(), &waiter.state()),
                                       waiter.state(), settings.selection);

  Verification result;
  TableCheck check{*source, *sink, waiter, settings, stop};
  for (const auto group : std::span{tables} | std::views::chunk(group_size))
    result.tables.append_range(check.run_all(group, repair));
  if (repair && std::ranges::any_of(result.tables, &TableVerdict::differs)) {
    await_requests(endpoints, settings, metrics, stop);
    CatchUpWaiter afterwards{*source, *sink, settings, stop};
    for (auto [table, verdict] : std::views::zip(tables, result.tables)) {
      if (!verdict.differs()) continue;
      const auto again = TableCheck{*source, *sink, afterwards, settings, stop}.run(table, false);
      verdict.repaired = !again.differs();
      verdict.too_volatile = again.too_volatile;
    }
  }
  result.behind = !repair && !waiter.is_live() && !source->includes(waiter.state().position, source->head());
  result.polls = waiter.state().polls;
  return result;
}

}  // namespace logwake
