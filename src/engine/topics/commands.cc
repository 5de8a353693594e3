#include "engine/topics/commands.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <thread>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/log.h"
#include "base/run_jobs.h"
#include "engine/commands/drop.h"
#include "engine/state_store.h"
#include "engine/status/status_poller.h"
#include "engine/topics/rename_guard.h"

namespace logwake {
namespace {

// What `ask` tells of each topic, in their order. As many are asked at once as would run at once.
template <typename Answer>
std::vector<Answer> ask_each(const std::vector<TableName>& tables, const Settings& settings,
                             const std::function<Answer(const TableName&)>& ask) {
  std::vector<Answer> answers(tables.size());
  run_jobs(tables.size(), settings.workers, {},
           [&](std::size_t index, const auto& /*stop*/) { answers[index] = ask(tables[index]); });
  return answers;
}

std::vector<TableName> names_in(const std::map<TableName, std::string>& topics) {
  return {std::from_range, topics | std::views::keys};
}

void add_result(CheckResult& whole, const CheckResult& part) {
  whole.problems.append_range(part.problems);
  whole.blocked.append_range(part.blocked);
  whole.notices.append_range(part.notices);
  whole.tables.append_range(part.tables);
  if (!part.owner.empty()) whole.owner = part.owner;
}

void check_pipeline(const TopicPipeline& topic, const TableName& table, CheckResult& result) {
  if (!topic.can_start()) {
    result.notices.push_back(table.text() + " has no changes yet");
    return;
  }
  add_result(result, check(topic.endpoints, topic.settings, CheckDepth::thorough));
}

// The problem for which a topic is paused already keeps no other from running.
void note_pause(const TopicPipeline& topic, CheckResult& result) {
  const auto stop = state_store::last_stop(topic.endpoints.sink()->progress());
  if (!stop || stop->is_over) return;
  result.paused.push_back(stop->cause);
  const auto is_its_cause = [&](const Error& problem) {
    return std::string_view{stop->cause.what()}.contains(problem.what());
  };
  std::erase_if(result.problems, is_its_cause);
}

CheckResult check_topic(const TopicEndpoints& endpoints, const Settings& settings, const TableName& table) {
  const TopicPipeline topic{endpoints, settings, table};
  CheckResult result;
  result.collect([&] { require_options_follow(endpoints, settings, table); });
  result.collect([&] { check_pipeline(topic, table, result); });
  result.collect([&] { note_pause(topic, result); });
  return result;
}

Status topic_status(const TopicEndpoints& endpoints, const Settings& settings, const TableName& table) {
  const TopicPipeline topic{endpoints, settings, table};
  const StoredProgress progress = topic.endpoints.sink()->progress();
  if (state_store::load(progress)) return read_status(topic.endpoints, topic.settings);
  return {.changelog = settings.changelog, .last_stop = state_store::last_stop(progress)};
}

// It commits under the last owner's name, so that a worker which is trying the topic again can go on.
bool skip_unreadable_record(const TopicPipeline& topic, const TableName& table) {
  const auto sink = topic.endpoints.sink();
  const auto unreadable = [](const StoredProgress& progress) {
    const auto stop = state_store::last_stop(progress);
    return stop && !stop->is_over && !stop->cause.row().position_after.empty() ? stop : std::nullopt;
  };
  const StoredProgress seen = sink->progress();
  auto stop = unreadable(seen) ? unreadable(sink->recover({.process = seen.owner, .predecessor = seen.owner}))
                               : std::nullopt;
  if (!stop) return false;
  const Position after = stop->cause.row().position_after;
  if (!topic.endpoints.source()->includes(
          after, state_store::require(sink->progress(), topic.settings.name).position))
    throw Error{Remedy::intervene, table.text() + " has moved on since it was paused",
                "see 'logwake status'"};
  stop->is_over = true;
  EntryChanges entries;
  state_store::put_position(entries, after);
  state_store::put_stop(entries, *stop);
  sink->begin()->commit(entries);
  flush(*sink);
  log::warn(table, fmt::format("it goes on after what it has skipped: {}", stop->cause.what()));
  return true;
}

// A worker's try may come in between.
bool skip_beside_worker(const TopicPipeline& topic, const TableName& table) {
  for (int tries_left = 5;; std::this_thread::sleep_for(200ms)) {
    try {
      return skip_unreadable_record(topic, table);
    } catch (const Error& error) {
      if ((!error.is_transient() && error.remedy() != Remedy::stand_down) || --tries_left == 0) throw;
    }
  }
}

struct TopicPoller {
  StatusPoller poller;
  Status status;
  Clock::time_point seen;
};

// The topics take turns, so that only one is connected at a time.
Status poll_next_topic(const TopicEndpoints& endpoints, const Settings& settings,
                       std::map<TableName, TopicPoller>& topics, const MetricValues& values) {
  for (const auto& table : values.tables | std::views::keys) {
    if (topics.contains(table)) continue;
    const TopicPipeline topic{endpoints, settings, table};
    topics.try_emplace(table, StatusPoller{topic.endpoints, topic.settings});
  }
  const auto next = std::ranges::min_element(topics, {}, [](const auto& entry) { return entry.second.seen; });
  if (next != topics.end()) {
    auto& [table, topic] = *next;
    topic.status = topic.poller.poll_status(values.tables.at(table).lag);
    topic.poller.disconnect();
    topic.seen = Clock::now();
  }
  Status whole;
  for (const auto& [table, topic] : topics) add_topic(whole, topic.status, table, settings.selection);
  return whole;
}

}  // namespace

CheckResult check(const TopicEndpoints& endpoints, const Settings& settings, CheckDepth depth) {
  CheckResult result;
  result.collect(
      [&] { result.problems = TopicPipeline{endpoints, settings, {}}.endpoints.sink()->check({}); });
  result.collect([&] {
    const auto listed = endpoints.topics->list();
    const auto tables = names_in(listed);
    for (const auto& pattern : settings.selection.patterns) {
      if (pattern.is_name() &&
          std::ranges::none_of(tables, [&](const auto& table) { return pattern.matches(table); }))
        result.problems.push_back(no_such_table(pattern.text(), tables));
    }
    if (tables.empty()) result.notices.emplace_back("the source has no tables yet");
    const auto selected = names_in(selected_topics(listed, settings.selection));
    if (depth == CheckDepth::start) return;
    const auto check_one = std::bind_front(check_topic, std::cref(endpoints), std::cref(settings));
    for (const auto& part : ask_each<CheckResult>(selected, settings, check_one)) {
      add_result(result, part);
      result.paused.append_range(part.paused);
    }
  });
  result.remove_repeats();  // Each topic finds what is wrong with the whole source or sink.
  return result;
}

Status read_status(const TopicEndpoints& endpoints, const Settings& settings) {
  const auto tables = names_in(selected_topics(endpoints.topics->list(), settings.selection));
  const auto statuses = ask_each<Status>(
      tables, settings, std::bind_front(topic_status, std::cref(endpoints), std::cref(settings)));
  Status whole;
  for (const auto& [table, status] : std::views::zip(tables, statuses))
    add_topic(whole, status, table, settings.selection);
  if (whole.tables.empty()) state_store::require({}, settings.name);
  return whole;
}

std::function<Status(const MetricValues&)> status_poller(const TopicEndpoints& endpoints,
                                                         const Settings& settings) {
  const auto topics = std::make_shared<std::map<TableName, TopicPoller>>();
  return [=](const MetricValues& values) { return poll_next_topic(endpoints, settings, *topics, values); };
}

void skip_unreadable_records(const TopicEndpoints& endpoints, const Settings& settings,
                             std::span<const std::string> patterns) {
  bool has_skipped = false;
  for (const auto& table : selected_topics(endpoints.topics->list(), settings.selection) | std::views::keys) {
    if (std::ranges::none_of(patterns, [&](const auto& text) { return Pattern{text}.matches(table); }))
      continue;
    if (skip_beside_worker(TopicPipeline{endpoints, settings, table}, table)) has_skipped = true;
  }
  if (has_skipped) return;
  throw Error{Remedy::reconfigure,
              "a topic holds changes and no rows to read again, and no such topic is paused at a record that "
              "cannot be read",
              "run this on the pipeline that writes the topics: what it resyncs reaches every reader"};
}

bool drop_pipeline(const TopicEndpoints& endpoints, const Settings& settings) {
  auto tables = selected_topics(endpoints.topics->list(), settings.selection);
  // A topic that the source has lost can still be named.
  for (const auto& pattern : settings.selection.patterns) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(pattern.text(), absl::MaxSplits('.', 1));
    if (pattern.is_name() && !parts.second.empty()) tables[{.space = parts.first, .name = parts.second}];
  }
  bool any = false;
  for (const auto& table : tables | std::views::keys)
    any = TopicPipeline{endpoints, settings, table}.endpoints.sink()->forget() || any;
  return any;
}

}  // namespace logwake
