#include "connectors/kafka/sink/reader.h"

#include <algorithm>
#include <memory>
#include <ranges>

#include "connectors/kafka/topic_reader.h"

namespace logwake::kafka {
namespace {

constexpr std::size_t page_bytes = 4 << 20;

Page take_page(TopicReader& reader, const Offsets& ends, const std::string& entry) {
  MessageBuilder messages;
  for (std::size_t bytes = 0; bytes < page_bytes;) {
    const auto record = reader.take();
    if (!record) return {.rows = messages.finish(), .position_entry = entry};
    const Message& message = record->message;
    const bool is_of_later_commit =
        !message.description.empty() && record->offset() >= ends.at(record->partition());
    if (!is_of_later_commit) messages.add(message);
    bytes += message.key.value_or("").size() + message.value.size() + sizeof message;
  }
  return {.rows = messages.finish(), .rest = "more", .position_entry = entry};
}

}  // namespace

// A commit shows in each partition a moment after another, so its own ends count if they are further.
NextPage read_pages(Admin& admin, Store& store, const std::string& topic) {
  const auto view = store.read();
  const auto info = admin.describe(topic);
  if (!info) throw Error{Remedy::retry, "the topic " + topic + " is gone"};
  auto [earliest, until, latest] = admin.bounds(*info);
  Offsets ends = view.topic_state(topic).value_or(TopicState{}).ends;
  ends.append_range(until | std::views::drop(ends.size()));
  std::ranges::transform(until, ends, until.begin(), std::ranges::max);
  const auto reader = std::make_shared<TopicReader>(admin, *info, earliest, until);
  const auto entry = view.value(std::string{Store::entry_prefix} + position_entry);
  return [=] { return take_page(*reader, ends, entry); };
}

}  // namespace logwake::kafka
