#pragma once

#include <string>

#include "app/config.h"
#include "app/yaml.h"

// The keys of a configuration file that only a MongoDB source has.
namespace logwake {

struct ChosenFields {
  std::string others;  // The projection of all but `_id`. Empty if it says nothing of them.
  bool has_id = true;
};

// These two give Extended JSON.
std::string read_filter(const Setting& setting, Config& config);
ChosenFields read_projection(const Setting& setting, Config& config);

void read_stages(const Setting& setting, Config& config);
void read_polling(const Setting& setting, Config& config);

}  // namespace logwake
