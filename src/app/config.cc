#include "app/config.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

namespace logwake {
namespace {

// True for the second of the two.
bool choose(std::string_view setting, const std::string& value, std::string_view first,
            std::string_view second) {
  if (absl::EqualsIgnoreCase(value, first)) return false;
  if (absl::EqualsIgnoreCase(value, second)) return true;
  throw Error{Remedy::reconfigure, fmt::format("this version of Logwake has no {} '{}'", setting, value),
              fmt::format("use '{}' or '{}'", first, second)};
}

}  // namespace

void Config::set_mode(const std::string& mode) { changelog = choose("mode", mode, "mirror", "changelog"); }

void Config::set_read(const std::string& read) {
  settings.snapshot = choose("way to read called", read, "log", "snapshot");
}

void Config::require_consistent() const {
  if (settings.snapshot && !settings.copy) {
    throw Error{Remedy::reconfigure, "a snapshot with source.copy: false would read nothing",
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
