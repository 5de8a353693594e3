#pragma once

#include <functional>
#include <memory>

#include "connectors/kafka/admin.h"
#include "connectors/kafka/consumer.h"
#include "formats/messages/decoder.h"
#include "model/source_table.h"
#include "model/topic_set.h"

namespace logwake::kafka {

// A topic as the log of a table.
struct Topic {
  Admin& admin;
  TopicInfo info;
  SourceTable table;
  std::shared_ptr<const MessageSchema> message_schema;  // Of one of its last records. Null if it has none.

  Offsets offsets(OffsetKind kind) const { return admin.offsets(info, kind); }
  MessageDecoder decoder() const {
    return message_schema && !message_schema->connector.empty() ? MessageDecoder{message_schema->connector}
                                                                : MessageDecoder{};
  }

  // Hands over the messages between these offsets, with one decoder for them all. One at which `take` throws
  // is skipped: the log reader stops there, if it ever reads that record.
  void scan(const Offsets& from, const Offsets& until,
            const std::function<void(const Message&, MessageDecoder&)>& take) const;

  // Tells where a record is that could not be read.
  Error at_record(const Record& record, const Error& error) const;

  // A changelog's delete has a tombstone after it, which says nothing new unless it is compacted away.
  bool is_change(const Message& message) const;
};

// Null if the topic has no record. Throws if none of its records can be read.
std::shared_ptr<const MessageSchema> latest_message_schema(const Topic& topic);

// The names of the fields in the first and the last records of each partition.
FieldNames sample_fields(const Topic& topic);

}  // namespace logwake::kafka
