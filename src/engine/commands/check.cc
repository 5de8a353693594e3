#include "engine/commands/check.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/nearest_name.h"
#include "engine/pause/table_fault.h"
#include "engine/state_store.h"
#include "engine/tables/discovery.h"
#include "engine/tables/misspelled_options.h"
#include "engine/tables/rename_guard.h"
#include "model/topic_set.h"
#include "rows/apply_options.h"

namespace logwake {
namespace {

class Checker {
 public:
  Checker(const Endpoints& endpoints, const Settings& settings, CheckDepth depth)
      : endpoints_{endpoints}, settings_{settings}, depth_{depth} {}

  CheckResult run() && {
    bool source_ready = collect([&] { source_ = endpoints_.source(); });
    sink_ = endpoints_.sink();
    const bool sink_ready = collect([&] {
      const auto stored = sink_->progress();
      result_.owner = stored.owner;
      result_.last_stop = state_store::last_stop(stored);
      state_ = state_store::load(stored);
    });
    const bool is_sink_down = !sink_ready && result_.problems.back().is_transient();
    if (state_) add_paused(*state_);
    // What the source has to provide depends on what it keeps for this pipeline already.
    if (source_ready && state_) subscribe(*source_, state_->id, settings_.selection);
    source_ready = source_ready && collect([&] { check_source(); });
    const bool resumes =
        source_ready && state_ && collect([&] { require_same_pipeline(*source_, *state_, settings_); });
    if (resumes && depth_ == CheckDepth::thorough) collect([&] { check_continuity(*state_); });
    if (state_) collect([&] { require_same_format(*state_); });
    if (state_ && settings_.start_at == TopicSet::beginning) collect([&] { require_same_rows(*state_); });
    if (source_ready && !state_ && settings_.start_at)
      collect([&] { source_->as<Seekable>().locate(*settings_.start_at); });
    if (has_catalog_) check_names();
    for (const auto& found : catalog_) {
      if (is_followable(found, settings_.selection)) check_table(found);
    }
    if (source_ready && sink_ready) collect([&] { check_for_feedback(); });
    if (!is_sink_down) collect([&] { check_destinations(); });
    result_.remove_repeats();
    return std::move(result_);
  }

 private:
  const Encoding& encoding() const { return sink_->encoding(); }
  bool collect(const std::function<void()>& action) { return result_.collect(action); }

  void check_source() {
    auto [problems, notices] = source_->check();
    result_.problems.append_range(problems);
    result_.notices = std::move(notices);
    catalog_ = discover(*source_, settings_, encoding(), state_ ? &*state_ : nullptr);
    has_catalog_ = true;
  }

  void add_paused(const State& state) {
    for (const auto& table : state.tables | std::views::values) {
      if (table.pause && settings_.selection.includes(table.source.name))
        result_.paused.push_back(table.pause->cause);
    }
  }

  // A pipeline that has run with a table starts in spite of that table's problem, and pauses it.
  void add_table_problem(const TableName& source, const Error& problem) {
    const bool is_paused = problem.remedy() == Remedy::postpone ||
                           (settings_.pauses_tables && has_run_with(source) && can_be_confined(problem));
    (is_paused ? result_.paused : result_.problems).push_back(problem);
  }

  void check_continuity(const State& state) {
    if (settings_.snapshot || state.position.empty()) return;
    try {
      source_->follow(state.position, settings_.selection, ChangeDetail::rows);
    } catch (const Error& error) {
      if (error.remedy() != Remedy::resync) throw;
      if (!settings_.copy) throw settings_.needs_copy(error.what());
      result_.notices.push_back(fmt::format("{}; every table will be resynced", error.what()));
    }
  }

  void check_names() {
    const auto& selection = settings_.selection;
    for (const auto& [table, obstacle, blocked, schema] : catalog_) {
      if (!obstacle || !selection.includes(table.name)) continue;
      const auto names_it = [&](const auto& pattern) {
        return pattern.is_name() && pattern.matches(table.name);
      };
      if (blocked && has_run_with(table.name) && obstacle->remedy() != Remedy::reconfigure) {
        result_.blocked.push_back(*obstacle);
      } else if (blocked || std::ranges::any_of(selection.patterns, names_it)) {
        result_.problems.push_back(*obstacle);
      } else {
        result_.notices.push_back(fmt::format("passed over: {}", obstacle->what()));
      }
    }
    for (const auto& pattern : selection.patterns) {
      const auto matches = [&](const auto& found) { return pattern.matches(found.table.name); };
      if (std::ranges::any_of(catalog_, matches)) continue;
      if (!pattern.is_name()) {
        result_.notices.push_back(fmt::format("no table matches '{}' yet", pattern.text()));
      } else if (!state_ || !state_->found_names.contains(pattern.text())) {
        const auto names =
            catalog_ | std::views::transform([](const auto& found) { return found.table.name; });
        result_.problems.push_back(no_such_table(pattern.text(), {std::from_range, names}));
      }
    }
    if (catalog_.empty()) result_.notices.emplace_back("the source database has no tables yet");
  }

  // Options that the pipeline has run with are checked against each row as it is written.
  void check_table(const Discovered& found) {
    const TableName& name = found.table.name;
    const auto check = [&](const std::function<void()>& action) {
      try {
        action();
      } catch (const Error& error) {
        add_table_problem(name, error);
      }
    };
    if (state_) check([&] { require_exclusions_follow(*state_, settings_.selection, found.table); });
    if (has_run_with(name)) return;
    check([&] { require_no_misspelling(*source_, settings_.selection, found); });
    if (depth_ == CheckDepth::thorough && !settings_.changelog &&
        !settings_.selection.options(name).key.empty() && has_unenforced_key(found.schema.get()))
      check([&] { source_->as<KeyChecker>().require_key({.table = found.table, .schema = found.schema}); });
  }

  // Whether the pipeline has run with this table and its options. If so, an obstacle blocks only that table.
  bool has_run_with(const TableName& table) const {
    return state_ && (state_->watched || !state_->tables.empty()) && state_->selection.includes(table) &&
           state_->selection.options(table) == settings_.selection.options(table) &&
           state_->position.empty() == settings_.snapshot;
  }

  void require_same_format(const State& state) const {
    for (const auto& table : state.tables | std::views::values) {
      if (table.mapping.encoding != encoding().tags())
        throw other_encoding(settings_.name, table.mapping.encoding);
    }
  }

  // A log that is read from its beginning cannot be read again for what other settings would have kept.
  void require_same_rows(const State& state) const {
    for (const auto& table : state.tables | std::views::values) {
      const TableName& name = table.source.name;
      const TableMapping& mapping = table.mapping;
      const auto options = settings_.selection.options(name);
      if (table.name() != destination(name, settings_.selection, encoding()) ||
          !yields_same_rows(mapping.source_schema.get(), mapping.options, options))
        throw settings_.needs_copy(table.name().text() + " was written under another name or other options");
    }
  }

  // In one database, the pipeline would read what it writes.
  void check_for_feedback() {
    auto* written = sink_->extension<InstanceIdentity>();
    auto* read = source_->extension<InstanceIdentity>();
    if (written == nullptr || read == nullptr) return;
    if (const auto instance = written->instance(); instance.empty() || instance != read->instance()) return;
    const auto& selection = settings_.selection;
    std::vector<TableName> tables;
    for (const auto& found : catalog_) {
      if (is_followable(found, selection)) tables.push_back(found.table.name);
    }
    // Tables that are yet to be made count too.
    const auto space = selection.space.value_or("*");
    if (selection.patterns.empty()) tables.push_back({.space = space, .name = "*"});
    for (const auto& pattern : selection.patterns) {
      const auto globs = pattern.globs_in(space);
      const bool is_elsewhere = selection.space && globs.size() == 1 && pattern.text().contains('.');
      if (!pattern.is_name() && !is_elsewhere) tables.push_back({.space = space, .name = globs.back()});
    }
    for (const auto& table : tables) {
      const auto to = destination(table, selection, encoding());
      if (!selection.includes(to) || (selection.space && !read->reaches(to.space))) continue;
      throw Error{
          Remedy::intervene,
          fmt::format("source and sink are one database, and {} would be both read and written", to.text()),
          "correct a URL, or set sink.namespace and select only other schemas"};
    }
  }

  void check_destinations() {
    std::map<TableName, TableName> sources;
    std::vector<TargetTable> targets;
    for (const auto& found : catalog_) {
      if (!is_followable(found, settings_.selection)) continue;
      const SourceTable& table = found.table;
      const auto to = destination(table.name, settings_.selection, encoding());
      const auto [holder, is_first] = sources.try_emplace(to, table.name);
      if (!is_first)
        add_table_problem(has_run_with(table.name) ? holder->second : table.name,
                          name_clash(holder->second, table.name, to));
      result_.problems.append_range(partitioning_errors(found, settings_.selection, settings_.changelog));
      result_.tables.emplace_back(table.name, to);
      targets.push_back({.table = to, .adopt = settings_.adopts(table.name, to)});
      if (auto notice = encoding().notice(table.name, settings_.selection.options(table.name)))
        result_.notices.push_back(std::move(*notice));
    }
    for (const auto& problem : sink_->check(targets)) {
      const auto source = problem.table() ? sources.find(*problem.table()) : sources.end();
      source != sources.end() ? add_table_problem(source->second, problem)
                              : result_.problems.push_back(problem);
    }
  }

  const Endpoints& endpoints_;
  const Settings& settings_;
  CheckDepth depth_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Sink> sink_;
  std::vector<Discovered> catalog_;
  bool has_catalog_ = false;
  std::optional<State> state_;
  CheckResult result_;
};

}  // namespace

bool CheckResult::collect(const std::function<void()>& action) {
  const auto before = problems.size();
  try {
    action();
  } catch (const Error& error) {
    problems.push_back(error);
  }
  return problems.size() == before;
}

void CheckResult::remove_repeats() {
  std::set<std::string> causes;
  for (auto* errors : {&problems, &paused})
    std::erase_if(*errors, [&](const Error& error) { return !causes.emplace(error.what()).second; });
}

CheckResult check(const Endpoints& endpoints, const Settings& settings, CheckDepth depth) {
  return Checker{endpoints, settings, depth}.run();
}

Error no_such_table(const std::string& name, const std::vector<TableName>& tables) {
  std::vector<std::string> names;
  for (const auto& table : tables) names.append_range(std::array{table.name, table.text()});
  return {Remedy::intervene, fmt::format("the source has no table '{}'", name),
          names.empty() ? "check the database's name in the source URL"
                        : fmt::format("correct the name (the nearest is '{}'), or create the table; a "
                                      "partition goes by the name of its root",
                                      nearest(name, names))};
}

void require_same_source(Source& source, const State& state, const std::string& pipeline) {
  KnownSource earlier{.identity = state.source_identity, .position = state.position};
  for (const auto& table : state.followed()) earlier.tables.push_back(table.source);
  if (source.recognizes(earlier)) return;
  const auto identity = source.identity();
  throw Error{Remedy::intervene,
              fmt::format("the pipeline '{}' in this sink reads another source: {}, and not {}", pipeline,
                          state.source_identity,
                          identity == state.source_identity
                              ? "this one of the same name, which has no trace of its tables"
                              : identity),
              "correct the source URL, or choose another name with --name, or end that pipeline by running "
              "'logwake drop' with its own source's URL"};
}

void require_same_pipeline(Source& source, const State& state, const Settings& settings) {
  require_same_source(source, state, settings.name);
  if (state.changelog == settings.changelog) return;
  const auto* mode = state.changelog ? "changelog" : "mirror";
  throw Error{Remedy::intervene, fmt::format("the pipeline '{}' keeps a {}", settings.name, mode),
              fmt::format("give --mode {}, or write the other mode under another name and namespace", mode)};
}

}  // namespace logwake
