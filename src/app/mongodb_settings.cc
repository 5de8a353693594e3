#include "app/mongodb_settings.h"

#include <algorithm>

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "formats/bson/from_json.h"

namespace logwake {
namespace {

constexpr int max_poll_batch = 100'000;

// A flow mapping needs a space after each colon, and without one reads `{a:1}` as a key with no value. The
// shell's own notations would pass for text, and match nothing.
void require_no_slip(const Setting& setting, const nlohmann::ordered_json& value) {
  if (value.is_string()) {
    const auto is_called = [&](const char* name) {
      return value.get<std::string>().starts_with(fmt::format("{}(", name));
    };
    if (std::ranges::none_of(
            std::array{"ObjectId", "ISODate", "new Date", "NumberLong", "NumberInt", "NumberDecimal", "UUID"},
            is_called))
      return;
    setting.fail(fmt::format("{} is the shell's notation, and would be taken for text", value.dump()),
                 R"(write Extended JSON, as in {$oid: "..."} or {$date: "2026-01-05T10:00:00Z"})");
  }
  if (!value.is_structured()) return;
  for (const auto& [name, member] : value.items()) {
    if (member.is_null() && name.contains(':'))
      setting.fail(fmt::format("'{}' reads as one name", name), "put a space after the colon");
    require_no_slip(setting, member);
  }
}

nlohmann::ordered_json extended_json(const Setting& setting, Config& config, const std::string& example) {
  config.unless_mongodb_source =
      setting.error("this is in MongoDB's own terms, and the source is not MongoDB",
                    "remove it; where: and columns: work for every source");
  const auto text = setting.json();
  auto json = nlohmann::ordered_json::parse(text, nullptr, false);
  require_no_slip(setting, json);
  if (text.front() != example.front() || json.is_discarded() || !bson::query_from_json(json.dump())) {
    setting.fail(
        fmt::format("{} is not what MongoDB takes here", text),
        fmt::format(R"(write it as in {}, with a date as {{$date: "2026-01-05T10:00:00Z"}})", example));
  }
  return json;
}

}  // namespace

std::string read_filter(const Setting& setting, Config& config) {
  return extended_json(setting, config, "{age: {$gte: 18}}").dump();
}

ChosenFields read_projection(const Setting& setting, Config& config) {
  auto projection = extended_json(setting, config, "{name: 1, age: 1}");
  const auto id = projection.value("_id", nlohmann::ordered_json{});
  const bool has_id = id != 0 && id != false;
  if (!has_id) projection.erase("_id");
  return {.others = projection.empty() ? "" : projection.dump(), .has_id = has_id};
}

void read_stages(const Setting& setting, Config& config) {
  const auto stages = extended_json(setting, config, "[{$match: {operationType: insert}}]");
  for (const auto& stage : stages) {
    if (!stage.is_object() || stage.size() != 1)
      setting.fail(stage.dump() + " is not one stage", "give each its own entry of the list");
    if (stage.contains("$replaceRoot") || stage.contains("$replaceWith"))
      setting.fail("a stage that replaces the event leaves no change to write",
                   "reshape fullDocument with $set or $project");
    config.settings.stages = stages.dump();
    config.unless_changelog =
        setting.error("source.pipeline leaves out changes, so no mirror could be kept by it",
                      "set sink.mode: changelog, or use filter: and projection: on the tables");
  }
}

void read_polling(const Setting& setting, Config& config) {
  config.unless_mongodb_source = setting.error("only MongoDB can be polled", "remove source.poll");
  setting.read({
      {"cursor",
       [&](const Setting& value) {
         config.poll.field = value.name();
         const std::vector<std::string> parts = absl::StrSplit(config.poll.field, '.');
         if (std::ranges::any_of(parts,
                                 [](const auto& part) { return part.empty() || part.starts_with('$'); }))
           value.fail(fmt::format("'{}' is no field", config.poll.field), "name one, as in updatedAt");
       }},
      {"interval", [&](const Setting& value) { config.polling.interval = value.duration(); }},
      {"batch_size",
       [&](const Setting& value) { config.poll.batch_size = value.integer(1, max_poll_batch); }},
      {"reconcile_every", [&](const Setting& value) { config.polling.reconcile_every = value.duration(); }},
  });
}

}  // namespace logwake
