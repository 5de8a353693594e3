#include "app/kafka_settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include "app/url.h"
#include "formats/debezium/text.h"
#include "formats/stable_hash.h"

namespace logwake {
namespace {

constexpr int max_partitions = 10'000;

std::string legal_prefix(std::string prefix) {
  if (debezium::legal_name(prefix) == prefix) return prefix;
  throw Error{Remedy::reconfigure, fmt::format("'{}' cannot start the name of a topic", prefix),
              "use only letters, digits, dots, dashes and underscores"};
}

void set_property(kafka::Options& options, const std::string& name, const std::string& value) {
  const auto plain = absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
  kafka::require_settable(plain, value);
  options.properties[plain] = value;
}

void read_properties(const Setting& setting, kafka::Options& options) {
  for (const auto& entry : setting.entries()) {
    const auto text = entry.second.name();
    entry.second.located([&] { set_property(options, entry.first, text); });
  }
}

void read_prefix(const Setting& setting, kafka::Options& options) {
  const auto text = setting.text();
  setting.located([&] { options.prefix = legal_prefix(text); });
}

}  // namespace

std::map<std::string, Setting::Handler> kafka_source_keys(Config& config) {
  const auto options = [&config](const Setting& value) -> auto& {
    config.unless_kafka_source = value.error("this is only for a Kafka source", "remove the line");
    return config.kafka_source;
  };
  return {{"properties", [=](const Setting& value) { read_properties(value, options(value)); }},
          {"topic_prefix", [=](const Setting& value) { read_prefix(value, options(value)); }}};
}

std::map<std::string, Setting::Handler> stream_keys(Config& config) {
  const auto of_kafka = [&config](const Setting& value) -> auto& {
    config.unless_kafka_sink = value.error("this is only for a Kafka sink", "remove the line");
    return config.kafka_sink;
  };
  const auto of_stream = [&config](const Setting& value) -> auto& {
    config.unless_stream =
        value.error("this is only for Kafka, files and standard output", "remove the line");
    return config;
  };
  return {
      {"properties", [=](const Setting& value) { read_properties(value, of_kafka(value).client); }},
      {"partitions",
       [=](const Setting& value) { of_kafka(value).partitions = value.integer(1, max_partitions); }},
      {"topic_prefix", [=](const Setting& value) { read_prefix(value, of_stream(value).kafka_sink.client); }},
      {"schemas",
       [=, &config](const Setting& value) {
         of_stream(value).format.schemas = value.boolean();
         config.unless_debezium =
             value.error("only Debezium's format has schemas", "add format: debezium, or remove the line");
       }},
      {"format",
       [=](const Setting& value) {
         const auto text = value.text();
         value.located([&] { of_stream(value).set_format(text); });
       }},
  };
}

kafka::Options with_url(kafka::Options options, const std::string& url) {
  using Halves = std::pair<std::string, std::string>;
  const Halves query = absl::StrSplit(url.substr(url.find("://") + 3), absl::MaxSplits('?', 1));
  const Halves path = absl::StrSplit(query.first, absl::MaxSplits('/', 1));
  if (path.first.empty() || path.first.contains('@')) {
    throw Error{
        Remedy::reconfigure, fmt::format("the {} URL has to start with its brokers", options.side),
        fmt::format(
            "write kafka://HOST:PORT,HOST:PORT, and put sasl.username and sasl.password under {}.properties",
            options.side)};
  }
  options.brokers = path.first;
  if (const auto prefix = absl::StripSuffix(path.second, "/"); !prefix.empty())
    options.prefix = legal_prefix(percent_decoded(prefix));
  for (const auto option : absl::StrSplit(query.second, '&', absl::SkipEmpty{})) {
    const Halves property = absl::StrSplit(option, absl::MaxSplits('=', 1));
    set_property(options, property.first, percent_decoded(property.second));
  }
  return options;
}

// Two pipelines that took each other for workers would each get only some of the topics. So a sink that is
// another one on each machine has the machine's name too.
std::string group_of(const Config& config) {
  const auto& url = config.sink_url;
  const auto scheme = scheme_of(url);
  const bool is_folder = scheme == "file" || scheme == "iceberg";
  auto place =
      is_folder ? std::filesystem::weakly_canonical(std::filesystem::absolute(folder_of(url) / "")).string()
                : without_passwords(url, "");
  constexpr std::array local_marks{"localhost", "127.0.0.", "[::1]", ":///", "@/", "%2F"};
  if (is_folder || std::ranges::any_of(local_marks, [&](const char* mark) {
        return absl::StrContainsIgnoreCase(place, mark);
      })) {
    utsname machine{};
    uname(&machine);
    place += machine.nodename;
  }
  const auto sink = fmt::format("{} {} {} {}", place, config.settings.selection.space.value_or(""),
                                config.kafka_sink.client.prefix, config.settings.changelog);
  return fmt::format("logwake.{}.{:08x}", config.settings.name,
                     static_cast<std::uint32_t>(stable_hash(sink)));
}

}  // namespace logwake
