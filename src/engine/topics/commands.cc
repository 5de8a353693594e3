#include "engine/topics/commands.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <absl/strings/str_split.h>

#include "engine/commands/drop.h"
#include "engine/state_store.h"
#include "engine/status/status_poller.h"
#include "engine/topics/rename_guard.h"

namespace logwake {
namespace {

// Each topic finds what is wrong with the whole source or sink.
void remove_repeats(std::vector<Error>& problems) {
  std::set<std::string> causes;
  std::erase_if(problems, [&](const Error& problem) { return !causes.emplace(problem.what()).second; });
}

void check_topic(const TopicPipeline& topic, const TableName& table, CheckResult& result) {
  if (!topic.can_start()) {
    result.notices.push_back(table.text() + " has no changes yet");
    return;
  }
  const CheckResult own = check(topic.endpoints, topic.settings);
  result.problems.append_range(own.problems);
  result.blocked.append_range(own.blocked);
  result.notices.append_range(own.notices);
  result.tables.append_range(own.tables);
  if (!own.owner.empty()) result.owner = own.owner;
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
  for (const auto& topic : topics | std::views::values) add_topic(whole, topic.status);
  return whole;
}

}  // namespace

CheckResult check(const TopicEndpoints& endpoints, const Settings& settings, bool checks_each) {
  CheckResult result;
  result.attempt(
      [&] { result.problems = TopicPipeline{endpoints, settings, {}}.endpoints.sink()->check({}); });
  result.attempt([&] {
    const auto listed = endpoints.topics->list();
    const std::vector<TableName> tables{std::from_range, listed | std::views::keys};
    for (const auto& pattern : settings.selection.patterns) {
      if (pattern.is_name() &&
          std::ranges::none_of(tables, [&](const auto& table) { return pattern.matches(table); }))
        result.problems.push_back(no_such_table(pattern.text(), tables));
    }
    if (tables.empty()) result.notices.emplace_back("the source has no tables yet");
    for (const auto& table : selected_topics(listed, settings.selection) | std::views::keys) {
      if (!checks_each) break;
      result.attempt([&] { require_options_follow(endpoints, settings, table); });
      result.attempt([&] { check_topic({endpoints, settings, table}, table, result); });
    }
  });
  remove_repeats(result.problems);
  return result;
}

Status read_status(const TopicEndpoints& endpoints, const Settings& settings) {
  Status whole;
  for (const auto& table : selected_topics(endpoints.topics->list(), settings.selection) | std::views::keys) {
    const TopicPipeline topic{endpoints, settings, table};
    if (!state_store::load(topic.endpoints.sink()->progress())) continue;
    add_topic(whole, read_status(topic.endpoints, topic.settings));
  }
  if (whole.tables.empty()) state_store::require({}, settings.name);
  return whole;
}

std::function<Status(const MetricValues&)> status_poller(const TopicEndpoints& endpoints,
                                                         const Settings& settings) {
  const auto topics = std::make_shared<std::map<TableName, TopicPoller>>();
  return [=](const MetricValues& values) { return poll_next_topic(endpoints, settings, *topics, values); };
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
