#include "connectors/kafka/connector.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "connectors/kafka/sink/sink.h"
#include "connectors/kafka/source/source.h"
#include "connectors/kit/url.h"

namespace logwake::kafka {
namespace {

constexpr int max_partitions = 10'000;

// Kafka takes one piece of a copy at a time, so more workers would only wait, each with a piece in memory.
constexpr int default_copy_workers = 2;

void set_property(Options& options, const std::string& name, const std::string& value) {
  const auto plain = absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
  require_settable(plain, value);
  options.properties[plain] = value;
}

void read_properties(const ConfigValue& setting, Options& options) {
  for (const auto& entry : setting.entries()) {
    const auto text = entry.second.name();
    entry.second.located([&] { set_property(options, entry.first, text); });
  }
}

// With the brokers, the prefix and the properties of kafka://HOST:PORT,.../PREFIX?PROPERTY=VALUE&...
Options with_url(Options options, const std::string& url, Password& password) {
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
  options.password = password.take();
  if (password.is_given() && !options.properties.contains("sasl.username")) {
    throw Error{Remedy::reconfigure, fmt::format("the {} has a password and no user", options.side),
                fmt::format("set sasl.username, sasl.mechanism and security.protocol under {}.properties",
                            options.side)};
  }
  return options;
}

void require_fit_for_topics(const Config& config) {
  const auto& settings = config.settings;
  if (config.max_rows_per_second)
    throw Error{Remedy::reconfigure, "source.max_rows_per_second slows a copy, and a topic has none",
                "remove it"};
  if (settings.snapshot)
    throw Error{Remedy::reconfigure, "a topic is only a log", "remove --read; --once stops at its end"};
  if (!settings.adopt.empty()) {
    throw Error{Remedy::reconfigure,
                "--adopt compares a table with its source, and a topic has no rows to compare",
                "empty the table instead"};
  }
  if (!settings.copy && !settings.start_at) {
    throw Error{Remedy::reconfigure,
                "with source.copy: false, every worker has to know where each topic starts",
                "add start_at with a time, or with 'earliest'"};
  }
  if (std::ranges::any_of(settings.selection.rules,
                          [](const TableRule& rule) { return !rule.options.key.empty(); }))
    throw Error{Remedy::reconfigure, "a topic is in order only for the key of its records",
                "remove key:, or set it in the capture"};
}

class KafkaSourceConnector final : public SourceConnector {
 public:
  KafkaSourceConnector() : SourceConnector{{"kafka"}, {"kafka://"}} {}

  ConfigValue::Handlers keys(Config& /*config*/) override {
    ConfigValue::Handlers keys{
        {"properties", [this](const ConfigValue& value) { read_properties(value, options_); }},
        {"topic_prefix",
         [this](const ConfigValue& value) {
           value.located([&, text = value.text()] { options_.prefix = legal_prefix(text); });
         }},
    };
    return own_keys(std::move(keys), "this is only for a Kafka source");
  }

  OpenedSource open(Config& config) override {
    require_fit_for_topics(config);
    const auto options = with_url(options_, server_url(config.source_url, "source"), config.source_password);
    config.name_if_unnamed(options.prefix);
    config.workers = config.workers.value_or(Settings{}.workers);  // They run topics here, and copy nothing.
    config.format.debezium.source = {.flavour_of = debezium::flavour_by_origin};
    return open_topics(options, config.settings.name);
  }

 private:
  Options options_{.side = "source"};
};

class KafkaSinkConnector final : public SinkConnector {
 public:
  KafkaSinkConnector() : SinkConnector{{"kafka"}, {"kafka://"}} {}

  ConfigValue::Handlers keys(Config& /*config*/) override {
    ConfigValue::Handlers keys{
        {"properties", [this](const ConfigValue& value) { read_properties(value, options_.client); }},
        {"partitions",
         [this](const ConfigValue& value) { options_.partitions = value.integer(1, max_partitions); }},
    };
    return own_keys(std::move(keys), "this is only for a Kafka sink");
  }

  SinkFactory open(Config& config) override {
    SinkOptions options = options_;
    auto& prefix = config.format.debezium.server;
    options.client.prefix = prefix;
    options.client = with_url(options.client, server_url(config.sink_url, "sink"), config.sink_password);
    prefix = options.client.prefix;
    options.encoding =
        config.format.encoding({.adopts_changelogs = true}, true, config.settings.name, config.changelog);
    options.client.prefix = prefix;
    options.mirrors = config.changelog == false;
    config.settings.workers = config.workers.value_or(default_copy_workers);
    return [options](const std::string& pipeline, const TableName& /*topic*/) {
      return make_sink(options, pipeline);
    };
  }

 private:
  SinkOptions options_{.client = {.side = "sink"}};
};

}  // namespace

std::unique_ptr<SourceConnector> source_connector() { return std::make_unique<KafkaSourceConnector>(); }
std::unique_ptr<SinkConnector> sink_connector() { return std::make_unique<KafkaSinkConnector>(); }

}  // namespace logwake::kafka
