#pragma once

#include <string>

#include "engine/status.h"
#include "engine/verify.h"

// What `verify` and `status` print: for people, or as JSON.
namespace logwake {

std::string as_text(const Verification& verification);
std::string as_json(const Verification& verification);
std::string as_text(const Status& status, const std::string& pipeline);
std::string as_json(const Status& status, const std::string& pipeline);

// With commas between its thousands.
std::string count(std::int64_t value);

}  // namespace logwake
