#include "engine/topics/topic_pipeline.h"

#include "engine/commands/check.h"
#include "engine/state_store.h"
#include "engine/tables/discovery.h"
#include "model/source_extensions.h"

namespace logwake {

TopicPipeline::TopicPipeline(const TopicEndpoints& whole, Settings of_whole, const TableName& table)
    : settings{std::move(of_whole)} {
  settings.name += ":" + table.text();
  settings.is_topic = true;
  settings.pauses_tables = false;  // The topic stops, which pauses it in the whole.
  settings.why_no_resync = why_no_topic_resync;
  settings.fix_without_resync = fix_without_topic_resync(table);
  if (std::exchange(settings.copy, false)) settings.start_at = TopicSet::beginning;
  std::erase_if(settings.selection.patterns, [&](const Pattern& pattern) { return !pattern.matches(table); });
  endpoints = {.source = [topics = whole.topics, table] { return topics->open(table); },
               .sink = std::bind_front(whole.sink, settings.name, table)};
}

bool TopicPipeline::can_start() const {
  const auto source = endpoints.source();
  if (!source->discover().empty()) return true;
  if (const auto stored = state_store::load(endpoints.sink()->progress())) {
    require_same_source(*source, *stored, settings.name);
    source->follow(stored->position, settings.selection, ChangeDetail::rows);
  } else if (settings.start_at) {
    source->as<Seekable>().locate(*settings.start_at);
  }
  return false;
}

std::map<TableName, std::string> selected_topics(std::map<TableName, std::string> listed,
                                                 const Selection& selection) {
  std::erase_if(listed, [&](const auto& topic) { return !selection.includes(topic.first); });
  std::map<TableName, TableName> sources;
  for (const auto& table : listed | std::views::keys) {
    const auto [holder, is_first] = sources.try_emplace(selection.destination(table), table);
    if (!is_first) throw name_clash(holder->second, table, holder->first);
  }
  return listed;
}

}  // namespace logwake
