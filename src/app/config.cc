#include "app/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

namespace logwake {
namespace {

std::string choose(std::string_view setting, const std::string& value,
                   std::initializer_list<std::string_view> choices) {
  auto choice = absl::AsciiStrToLower(value);
  if (std::ranges::contains(choices, choice)) return choice;
  throw Error{Remedy::reconfigure, fmt::format("this version of Logwake has no {} '{}'", setting, value),
              fmt::format("use '{}'", absl::StrJoin(choices, "' or '"))};
}

}  // namespace

void Config::set_format(const std::string& name) {
  debezium = choose("format", name, {"debezium", "json"}) == "debezium";
}

void Config::set_mode(const std::string& mode) {
  changelog = choose("mode", mode, {"mirror", "changelog"}) == "changelog";
}

void Config::set_read(const std::string& read) {
  const auto choice = choose("way to read called", read, {"log", "poll", "snapshot"});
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
  const auto is_native = [](const TableRule& rule) { return !rule.options.native.empty(); };
  if (!settings.stages.empty() && std::ranges::any_of(settings.selection.rules, is_native)) {
    throw Error{Remedy::reconfigure,
                "filter: and projection: need whole documents, which source.pipeline may not leave",
                "use one or the other; a stage can test ns.coll"};
  }
  if (polls && !settings.stages.empty()) {
    throw Error{Remedy::reconfigure, "source.pipeline works on change events, and polling has none",
                "use filter: and projection: on the tables"};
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
