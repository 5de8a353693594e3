#include "connectors/kafka/source/topic.h"

#include <algorithm>

#include <fmt/format.h>

#include "connectors/kafka/reader.h"

namespace logwake::kafka {
namespace {

struct Sample {
  MessageDecoder decoder;
  std::shared_ptr<const Dialect> whole;  // Of the latest record that tells it all.
  std::int64_t time = -1;
  std::shared_ptr<const Dialect> in_part;  // Debezium's tombstones have only a key, and its truncates none.
  std::optional<Error> fault;

  void add(const Topic& topic, const Received& received) {
    const Message& message = received.message;
    const bool is_own = !message.description.empty();
    if (received.time() < time || (!is_own && !topic.is_news(message))) return;
    try {
      auto [change, dialect] = decoder.decode(message);
      const bool tells_all =
          is_own || (message.role != Message::Role::tombstone && change.op != Op::truncate);
      if (tells_all) time = received.time();
      (tells_all ? whole : in_part) = std::move(dialect);
    } catch (const Error& error) {
      fault = topic.at_record(received, error);
    }
  }
};

// The key of a document looks like that of a row with this one column.
bool may_be_of_document(const Dialect& dialect) {
  const auto& columns = dialect.description.columns;
  return columns.size() == 1 && columns.front().name == "id" && columns.front().type.kind == Kind::text;
}

}  // namespace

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
  Sample sample;
  Offsets from = until;
  for (std::int64_t span = 8; !sample.whole && !sample.fault && from != earliest; span *= 32) {
    std::ranges::transform(earliest, until, from.begin(),
                           [&](auto first, auto end) { return std::max(first, end - span); });
    for (Reader reader{topic.admin, topic.facts, from, until}; const auto received = reader.take();)
      sample.add(topic, *received);
  }
  if (sample.whole) return sample.whole;
  if (sample.fault) throw Error{*sample.fault};
  return sample.in_part && !may_be_of_document(*sample.in_part) ? sample.in_part : nullptr;
}

}  // namespace logwake::kafka
