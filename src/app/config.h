#pragma once

#include <optional>
#include <string>

#include "connectors/files/sink/sink.h"
#include "connectors/iceberg/options.h"
#include "connectors/kafka/sink/sink.h"
#include "connectors/mongodb/source/source.h"
#include "engine/settings.h"

namespace logwake {

// A pipeline as the user described it, in a file, in flags or in both.
struct Config {
  bool has_file = false;
  std::string source_url;
  std::string sink_url = "-";
  std::optional<bool> changelog;  // Empty for the sink's default.
  std::optional<std::string> state_file;
  std::optional<std::chrono::milliseconds> commit_interval;
  std::optional<int> workers;
  std::optional<int> max_rows_per_second;
  mongodb::PollOptions poll;
  bool polls = false;
  Polling polling;
  files::Rolling rolling;
  iceberg::Options iceberg;
  kafka::Options kafka_source{.side = "source"};
  kafka::SinkOptions kafka_sink{.client = {.side = "sink"}};
  std::optional<bool> debezium;  // Empty for the sink's default.
  Format format;
  Settings settings;

  // What is wrong unless the sink turns out to be of a certain kind.
  std::optional<Error> unless_mirror_stream;  // Or the source to be a SQL one, where `_id` is any column.
  std::optional<Error> unless_mongodb_source;
  std::optional<Error> unless_changelog;
  std::optional<Error> unless_files;
  std::optional<Error> unless_iceberg;
  std::optional<Error> unless_kafka_source;
  std::optional<Error> unless_kafka_sink;
  std::optional<Error> unless_stream;
  std::optional<Error> unless_debezium;

  // These throw for a value that there is no such thing as.
  void set_format(const std::string& name);
  void set_mode(const std::string& mode);
  void set_read(const std::string& read);

  // Throws if the settings contradict each other.
  void require_consistent() const;
};

}  // namespace logwake
