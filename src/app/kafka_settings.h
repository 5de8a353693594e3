#pragma once

#include <map>
#include <string>

#include "app/config.h"
#include "app/yaml.h"

// The keys of a configuration file for Kafka and for the format of a stream, and Kafka's URLs.
namespace logwake {

std::map<std::string, Setting::Handler> kafka_source_keys(Config& config);
std::map<std::string, Setting::Handler> stream_keys(Config& config);

// With the brokers, the prefix and the properties of kafka://HOST:PORT,.../PREFIX?PROPERTY=VALUE&...
kafka::Options with_url(kafka::Options options, const std::string& url);

// Of the workers that have this pipeline's name and sink.
std::string group_of(const Config& config);

}  // namespace logwake
