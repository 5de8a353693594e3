#include "connectors/kafka/source/topic.h"

#include <algorithm>

#include <fmt/format.h>

#include "connectors/kafka/reader.h"

namespace logwake::kafka {

Error Topic::at_record(const Received& received, const Error& error) const {
  return {
      Remedy::intervene,
      fmt::format("the record at offset {} of partition {} of the topic {} cannot be read: {}",
                  received.offset(), received.partition(), facts.name, error.what()),
      error.fix().empty()
          ? "leave its table out, or read on from a later source.start_at under another name; Logwake reads "
            "its own topics, and Debezium's in JSON with schemas and no transformations"
          : error.fix()};
}

bool Topic::is_news(const Message& message) const {
  return message.role != Message::Role::tombstone ||
         (message.key && (facts.compacts || (dialect && !dialect->description.changelog)));
}

std::shared_ptr<const Dialect> latest_dialect(const Topic& topic) {
  const Offsets earliest = topic.admin.offsets(topic.facts, Edge::earliest);
  const Offsets until = topic.admin.offsets(topic.facts, Edge::committed);
  MessageDecoder decoder;
  std::shared_ptr<const Dialect> found;
  std::shared_ptr<const Dialect> in_part;  // Debezium's tombstones have only a key, and its truncates none.
  std::int64_t found_time = -1;
  std::optional<Error> fault;
  Offsets from = until;
  for (std::int64_t span = 8; !found && !fault && from != earliest; span *= 32) {
    std::ranges::transform(earliest, until, from.begin(),
                           [&](auto first, auto end) { return std::max(first, end - span); });
    for (Reader reader{topic.admin, topic.facts, from, until}; const auto received = reader.take();) {
      const Message& message = received->message;
      const bool is_foreign_tombstone =
          message.description.empty() && message.role == Message::Role::tombstone;
      if (received->time() < found_time || (is_foreign_tombstone && !topic.is_news(message))) continue;
      try {
        auto [change, dialect] = decoder.decode(message);
        const bool tells_all =
            !is_foreign_tombstone && (!message.description.empty() || change.op != Op::truncate);
        if (tells_all) found_time = received->time();
        (tells_all ? found : in_part) = std::move(dialect);
      } catch (const Error& error) {
        fault = topic.at_record(*received, error);
      }
    }
  }
  if (!found && fault) throw Error{*fault};
  // The key of a document looks like that of a row with this one column.
  const bool may_be_document = in_part && in_part->heading &&
                               in_part->description.key == std::vector<std::string>{"id"} &&
                               in_part->description.columns.front().type.kind == Kind::text;
  return found || may_be_document ? found : in_part;
}

}  // namespace logwake::kafka
