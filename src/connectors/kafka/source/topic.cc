#include "connectors/kafka/source/topic.h"

#include <algorithm>

#include <fmt/format.h>

#include "connectors/kafka/topic_reader.h"

namespace logwake::kafka {
namespace {

struct Sample {
  MessageDecoder decoder;
  std::shared_ptr<const MessageSchema> complete;  // Of the latest record that tells all of it.
  std::int64_t time = -1;
  std::shared_ptr<const MessageSchema> partial;  // Debezium's tombstones have only a key, its truncates none.
  std::optional<Error> fault;

  void add(const Topic& topic, const Record& record) {
    const Message& message = record.message;
    const bool is_own = !message.description.empty();
    if (record.time() < time || (!is_own && !topic.is_change(message))) return;
    try {
      auto [change, message_schema] = decoder.decode(message);
      const bool is_complete =
          is_own || (message.role != Message::Role::tombstone && change.op != Op::truncate);
      if (is_complete) time = record.time();
      (is_complete ? complete : partial) = std::move(message_schema);
    } catch (const Error& error) {
      fault = topic.at_record(record, error);
    }
  }
};

// The key of a document looks like that of a row with this one column.
bool may_be_of_document(const MessageSchema& message_schema) {
  const auto& columns = message_schema.description.columns;
  return columns.size() == 1 && columns.front().name == "id" && columns.front().type.kind == Kind::text;
}

void add_fields(FieldNames& fields, const Message& message, MessageDecoder& decoder) {
  if (message.role == Message::Role::tombstone && message.description.empty()) return;
  const auto [change, message_schema] = decoder.decode(message);
  fields.are_sampled = message_schema->logged_schema == nullptr;
  for (const auto& column : message_schema->description.columns) fields.names.insert(column.name);
  if (!fields.are_sampled || !change.after) return;
  for (const auto& element : bson::Document{*change.after}) {
    if (element.name() != "_id") fields.names.emplace(element.name());
  }
}

}  // namespace

void Topic::scan(const Offsets& from, const Offsets& until,
                 const std::function<void(const Message&, MessageDecoder&)>& take) const {
  MessageDecoder shared = decoder();
  for (TopicReader reader{admin, info, from, until}; const auto record = reader.take();) {
    try {
      take(record->message, shared);
    } catch (const Error&) {
      continue;
    }
  }
}

Error Topic::at_record(const Record& record, const Error& error) const {
  return {Remedy::intervene,
          fmt::format("the record at offset {} of partition {} of the topic {} cannot be read: {}",
                      record.offset(), record.partition(), info.name, error.what()),
          error.fix().empty() ? "Logwake reads its own topics, and Debezium's in JSON with schemas and no "
                                "transformations; leave any other out of tables:"
                              : error.fix()};
}

bool Topic::is_change(const Message& message) const {
  return message.role != Message::Role::tombstone ||
         (message.key && (info.compacts || (message_schema && !message_schema->description.changelog)));
}

std::shared_ptr<const MessageSchema> latest_message_schema(const Topic& topic) {
  const auto [earliest, until, latest] = topic.admin.bounds(topic.info);
  constexpr std::int64_t longest_unreadable_span = 10'000;
  Sample sample;
  Offsets from = until;
  for (std::int64_t span = 8;
       !sample.complete && (!sample.fault || span <= longest_unreadable_span) && from != earliest;
       span *= 32) {
    std::ranges::transform(earliest, until, from.begin(),
                           [&](auto first, auto end) { return std::max(first, end - span); });
    for (TopicReader reader{topic.admin, topic.info, from, until}; const auto record = reader.take();)
      sample.add(topic, *record);
  }
  if (sample.complete) return sample.complete;
  if (sample.fault) throw Error{*sample.fault};
  return sample.partial && !may_be_of_document(*sample.partial) ? sample.partial : nullptr;
}

FieldNames sample_fields(const Topic& topic) {
  constexpr std::int64_t span = 100;
  const auto [earliest, committed, latest] = topic.admin.bounds(topic.info);
  Offsets cut = earliest;
  FieldNames fields;
  const auto add = std::bind_front(add_fields, std::ref(fields));
  std::ranges::transform(earliest, committed, cut.begin(),
                         [](auto first, auto end) { return std::min(first + span, end); });
  topic.scan(earliest, cut, add);
  std::ranges::transform(cut, committed, cut.begin(),
                         [](auto first, auto end) { return std::max(first, end - span); });
  if (cut != committed) topic.scan(cut, committed, add);
  return fields;
}

}  // namespace logwake::kafka
