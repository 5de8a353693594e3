#include "engine/verify.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "engine/check.h"
#include "engine/pipeline.h"
#include "engine/recheck.h"
#include "engine/requests.h"
#include "engine/roster.h"
#include "engine/watch.h"
#include "shape/names.h"

namespace logwake {
namespace {

constexpr int max_rechecks = 8;
constexpr std::size_t samples_a_verdict = 3;

// The pipeline changed the table under the comparison, which has to start again.
struct Outdated : std::exception {};

// Verifies one table. A suspect counts only if it differs, in the same way, twice running, with the
// pipeline passing the source's head before each look.
class TableCheck {
 public:
  TableCheck(Source& source, Sink& sink, Watch& watch, const Settings& settings, const std::stop_token& stop)
      : source_{source}, sink_{sink}, watch_{watch}, settings_{settings}, stop_{stop} {}

  TableVerdict run(const SourceTable& table, bool request_repair) {
    while (true) {
      watch_.await_level(table);
      const Sides sides = sides_of(table);
      try {
        return judge(sides, request_repair);
      } catch (const Outdated&) {  // NOLINT(bugprone-empty-catch): it goes round again.
      } catch (const Error&) {
        watch_.refresh();
        if (sides_of(table).layout.schema.extends(sides.layout.schema)) throw;
      }
    }
  }

 private:
  Sides sides_of(const SourceTable& table) const {
    const Table* stored = watch_.find(table);
    const auto& selection = settings_.selection;
    if (stored == nullptr) {
      const auto name = destination(table.name, selection, sink_.limits());
      const auto form = form_of(table, settings_, sink_.limits());
      return {source_, sink_, table, Layout::start(form, name, selection.options(table.name), sink_.limits()),
              false};
    }
    if (stored->layout.options != selection.options(stored->source.name)) {
      throw Error{Remedy::intervene, stored->name().text() + " was written with other options than these",
                  "give verify the same configuration as run, or run the pipeline with this one first"};
    }
    if (!stored->layout.wants(std::string{id_column})) {
      throw Error{Remedy::intervene,
                  stored->name().text() + " leaves out its key, so its rows cannot be matched",
                  "select the other tables with --table"};
    }
    return {source_, sink_, table, stored->layout, sink_.inspect(stored->name()) != Occupancy::absent};
  }

  TableVerdict judge(const Sides& sides, bool request_repair) {
    const auto comparison = compare(sides, source_.head(), settings_.workers, stop_);
    TableVerdict verdict{.table = sides.layout.schema.table, .compared = comparison.rows};
    std::vector<Suspect> examples;
    for (std::size_t page = 0; page < comparison.pages() && !stop_.stop_requested(); ++page) {
      auto suspects = comparison.page(page);
      if (!sides.table.keyless) verdict.unsettled += confirm(sides, suspects);
      for (const auto& suspect : suspects) {
        if (std::cmp_less(tally(verdict, suspect.verdict)++, samples_a_verdict)) examples.push_back(suspect);
      }
      const Table* table = watch_.find(sides.table);
      if (request_repair && table != nullptr && sides.in_sink && !sides.table.keyless && !suspects.empty()) {
        request_mend(sink_, *table, suspects);
      }
    }
    const Table* table = watch_.find(sides.table);
    if (request_repair && table != nullptr && verdict.differs() && (!sides.in_sink || sides.table.keyless)) {
      request_resync(sink_, *table);
    }
    if (!sides.table.keyless && !examples.empty()) verdict.samples = describe(current(sides), examples);
    return verdict;
  }

  // Keeps the suspects that are wrong indeed, and returns how many could not be told.
  std::int64_t confirm(const Sides& sides, std::vector<Suspect>& suspects) {
    std::vector<Suspect> open = std::exchange(suspects, {});
    std::vector<Sighting> earlier;
    for (int round = 0; round < max_rechecks && !open.empty(); ++round) {
      watch_.await_level(sides.table);
      const auto sightings = recheck(current(sides), open, watch_.is_live(), Depth::rows, stop_);
      std::vector<Suspect> still_open;
      std::vector<Sighting> their_sightings;
      for (std::size_t i = 0; i < open.size(); ++i) {
        const auto verdict = sightings[i].verdict();
        if (!verdict) continue;
        open[i].verdict = *verdict;
        const bool settled = !watch_.is_live() || (round > 0 && sightings[i].is_same_as(earlier[i]));
        (settled ? suspects : still_open).push_back(std::move(open[i]));
        if (!settled) their_sightings.push_back(sightings[i]);
      }
      open = std::move(still_open);
      earlier = std::move(their_sightings);
    }
    return std::ssize(open);
  }

  // With the columns that the table has gained meanwhile.
  Sides current(const Sides& sides) const {
    Sides now = sides_of(sides.table);
    if (now.in_sink != sides.in_sink || now.layout.identifying() != sides.layout.identifying())
      throw Outdated{};
    return now;
  }

  std::vector<Sample> describe(const Sides& sides, std::vector<Suspect>& examples) {
    const auto sightings = recheck(sides, examples, watch_.is_live(), Depth::columns, stop_);
    std::vector<Sample> samples;
    for (const auto& [suspect, sighting] : std::views::zip(examples, sightings)) {
      samples.emplace_back(suspect.verdict, describe_key(sides.layout, suspect.key, suspect.source_key),
                           sighting.differing_columns());
    }
    std::ranges::sort(samples, {}, [](const Sample& sample) { return std::tie(sample.verdict, sample.key); });
    return samples;
  }

  static std::int64_t& tally(TableVerdict& table, Suspect::Verdict verdict) {
    if (verdict == Suspect::Verdict::missing) return table.missing;
    return verdict == Suspect::Verdict::extra ? table.extra : table.different;
  }

  Source& source_;
  Sink& sink_;
  Watch& watch_;
  const Settings& settings_;
  const std::stop_token& stop_;
};

// The selected tables of the source, and those that it has lost and the sink still follows.
std::vector<SourceTable> tables_to_verify(Source& source, const State& state, const Selection& selection) {
  std::vector<SourceTable> tables;
  for (const auto& [table, obstacle] : source.discover()) {
    if (!obstacle && selection.includes(table.name)) tables.push_back(table);
  }
  for (const auto& table : state.tables | std::views::values) {
    if (table.detached() || !selection.includes(table.source.name)) continue;
    if (!std::ranges::contains(tables, table.source.id, &SourceTable::id)) tables.push_back(table.source);
  }
  for (const auto& pattern : selection.patterns) {
    const auto matches = [&](const SourceTable& table) { return pattern.matches(table.name); };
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

Verification verify(const Connectors& connectors, const Settings& settings, bool repair, Meter& meter,
                    const std::stop_token& stop) {
  const auto source = connectors.source();
  const auto sink = connectors.sink();
  if (!sink->limits().keeps_rows)
    throw Error{Remedy::reconfigure, "standard output keeps no rows to verify", "name the sink with --to"};
  Watch watch{*source, *sink, settings.name, stop};
  require_same_pipeline(*source, watch.state(), settings);
  // A changelog must not be mended for changes that the log has yet to bring.
  if (repair && !watch.is_live()) {
    see_requests_through(connectors, settings, meter, stop);
    watch.refresh();
  }
  const auto tables = tables_to_verify(*source, watch.state(), settings.selection);

  Verification result;
  for (const auto& table : tables)
    result.tables.push_back(TableCheck{*source, *sink, watch, settings, stop}.run(table, repair));
  if (repair && std::ranges::any_of(result.tables, &TableVerdict::differs)) {
    see_requests_through(connectors, settings, meter, stop);
    Watch afterwards{*source, *sink, settings.name, stop};
    for (auto [table, verdict] : std::views::zip(tables, result.tables)) {
      if (verdict.differs())
        verdict.repaired =
            !TableCheck{*source, *sink, afterwards, settings, stop}.run(table, false).differs();
    }
  }
  result.behind = !repair && !watch.is_live() && !source->includes(watch.state().position, source->head());
  return result;
}

}  // namespace logwake
