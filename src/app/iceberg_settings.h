#pragma once

#include <map>
#include <string>

#include "app/config.h"
#include "app/yaml.h"

namespace logwake {

// The keys under `sink:` that only Iceberg has.
std::map<std::string, Setting::Handler> iceberg_keys(Config& config);

std::vector<PartitionTerm> read_partitioning(const Setting& setting, Config& config);

// With what the sink's URL says, and the defaults that follow from it.
iceberg::Options iceberg_options(const Config& config);

}  // namespace logwake
