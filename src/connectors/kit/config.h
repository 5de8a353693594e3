#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connectors/kit/config_value.h"
#include "connectors/kit/password.h"
#include "encoders/encoding.h"
#include "formats/debezium/options.h"
#include "model/settings.h"

namespace logwake {

// How a sink of lines or messages formats its changes.
struct ChangeFormat {
  std::optional<bool> is_debezium;  // Empty for the sink's default.
  debezium::FormatOptions debezium;

  // Errors to throw unless the sink turns out to take lines or messages, or its format to be Debezium's.
  std::optional<Error> unless_formatted;
  std::optional<Error> unless_debezium;

  // The keys under `sink:` that all such sinks have.
  ConfigValue::Handlers keys();

  // The chosen sink's encoding, with the defaults filled in. `changelog` is the mode that was asked for.
  std::shared_ptr<const Encoding> encoding(SinkLimits limits, bool is_keyed, const std::string& pipeline,
                                           std::optional<bool> changelog);
};

// A pipeline as the user described it, in a file, in flags or in both. A connector keeps its own options.
struct Config {
  bool has_file = false;
  std::string source_url;
  std::string sink_url = "-";
  Password source_password;
  Password sink_password;
  std::optional<bool> changelog;  // Empty for the sink's default.
  std::optional<std::string> state_file;
  std::optional<std::chrono::milliseconds> commit_interval;
  std::optional<int> workers;
  std::optional<int> max_rows_per_second;
  bool polls = false;
  ChangeFormat format;
  Settings settings;

  // For a command that looks at a pipeline: the source's options as they were stored, and whether the command
  // reads or writes rows.
  std::map<std::string, std::string> stored_options;
  bool touches_rows = true;

  // Errors to throw unless the pipeline turns out to be a changelog, or its sink to do without keys.
  std::optional<Error> unless_changelog;
  std::optional<Error> unless_key_is_optional;

  // These throw for an unknown value.
  void set_mode(const std::string& mode);
  void set_read(const std::string& read);

  // A source calls this with the name of its database.
  void name_if_unnamed(const std::string& name);

  // Throws if the settings contradict each other.
  void require_consistent() const;
};

// Throws if a topic's name cannot start with this prefix.
std::string legal_prefix(std::string prefix);

// The value in lower case. Throws unless it is one of the choices.
std::string one_of(std::string_view setting, const std::string& value,
                   std::initializer_list<std::string_view> choices);

// The same handlers, each of which also puts an error for its line in `unless`. `{}` in the cause is the key.
ConfigValue::Handlers recording_use(ConfigValue::Handlers keys, std::optional<Error>& unless,
                                    const std::string& cause, const std::string& fix);

}  // namespace logwake
