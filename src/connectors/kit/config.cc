#include "connectors/kit/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "encoders/encoding_list.h"
#include "formats/debezium/java_text.h"

namespace logwake {

std::string one_of(std::string_view setting, const std::string& value,
                   std::initializer_list<std::string_view> choices) {
  auto choice = absl::AsciiStrToLower(value);
  if (std::ranges::contains(choices, choice)) return choice;
  throw Error{Remedy::reconfigure, fmt::format("this version of Logwake has no {} '{}'", setting, value),
              fmt::format("use '{}'", absl::StrJoin(choices, "' or '"))};
}

ConfigValue::Handlers recording_use(ConfigValue::Handlers keys, std::optional<Error>& unless,
                                    const std::string& cause, const std::string& fix) {
  for (auto& entry : keys) {
    entry.second = [&unless, fix, cause = absl::StrReplaceAll(cause, {{"{}", entry.first}}),
                    read = entry.second](const ConfigValue& value) {
      unless = value.error(cause, fix);
      read(value);
    };
  }
  return keys;
}

std::string legal_prefix(std::string prefix) {
  if (debezium::legal_topic_name(prefix) == prefix) return prefix;
  throw Error{Remedy::reconfigure, fmt::format("'{}' cannot start the name of a topic", prefix),
              "use only letters, digits, dots, dashes and underscores"};
}

ConfigValue::Handlers ChangeFormat::keys() {
  ConfigValue::Handlers keys{
      {"topic_prefix",
       [this](const ConfigValue& value) {
         value.located([&, text = value.text()] { debezium.server = legal_prefix(text); });
       }},
      {"schemas",
       [this](const ConfigValue& value) {
         debezium.schemas = value.boolean();
         unless_debezium =
             value.error("only Debezium's format has schemas", "add format: debezium, or remove the line");
       }},
      {"format",
       [this](const ConfigValue& value) {
         value.located([&, text = value.text()] {
           is_debezium = one_of("format", text, {"debezium", "json"}) == "debezium";
         });
       }},
  };
  return recording_use(std::move(keys), unless_formatted, "this is only for Kafka, files and standard output",
                       "remove the line");
}

std::shared_ptr<const Encoding> ChangeFormat::encoding(SinkLimits limits, bool is_keyed,
                                                       const std::string& pipeline,
                                                       std::optional<bool> changelog) {
  unless_formatted.reset();
  if (debezium.server.empty()) debezium.server = debezium::legal_topic_name(pipeline);
  if (!is_debezium.value_or(is_keyed)) {
    if (unless_debezium) throw Error{*unless_debezium};
    return is_keyed ? json_message_encoding(std::move(limits)) : line_encoding(std::move(limits));
  }
  if (!is_keyed && changelog == false) {
    throw Error{Remedy::reconfigure, "outside Kafka, Debezium's format is a changelog",
                "use --mode changelog, or format: json"};
  }
  return debezium_encoding(std::move(limits), debezium, is_keyed);
}

void Config::name_if_unnamed(const std::string& name) {
  if (settings.name.empty()) settings.name = name.empty() ? "logwake" : name;
}

void Config::set_mode(const std::string& mode) {
  changelog = one_of("mode", mode, {"mirror", "changelog"}) == "changelog";
}

void Config::set_read(const std::string& read) {
  const auto choice = one_of("way to read called", read, {"log", "poll", "snapshot"});
  settings.snapshot = choice != "log";
  polls = choice == "poll";
}

void Config::require_consistent() const {
  if (settings.snapshot && !settings.copy) {
    throw Error{Remedy::reconfigure,
                polls ? "polling with source.copy: false could not tell old documents from late ones"
                      : "a snapshot with source.copy: false would read nothing",
                "remove one of the two"};
  }
  if (settings.start_at && settings.copy) {
    throw Error{Remedy::reconfigure, "source.start_at needs source.copy: false, as a copy starts from now",
                "add copy: false, or remove start_at"};
  }
  if (!settings.adopt.empty() && !settings.copy) {
    throw Error{Remedy::reconfigure, "--adopt has to copy, and source.copy is false",
                "remove one of the two"};
  }
}

}  // namespace logwake
