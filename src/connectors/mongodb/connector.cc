#include "connectors/mongodb/connector.h"

#include <algorithm>

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "connectors/mongodb/query/document_store.h"
#include "connectors/mongodb/sink/sink.h"
#include "connectors/mongodb/source/position.h"
#include "connectors/mongodb/source/source.h"
#include "formats/bson/from_json.h"
#include "formats/sink_names.h"

namespace logwake::mongodb {
namespace {

constexpr int max_poll_batch = 100'000;
constexpr auto stages_option = "stages";

// YAML needs a space after each colon, and without one reads `{a:1}` as a key with no value. The MongoDB
// shell's notations, such as ObjectId(...), would pass for text and match nothing.
void reject_shell_syntax(const ConfigValue& setting, const nlohmann::ordered_json& value) {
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
    reject_shell_syntax(setting, member);
  }
}

nlohmann::ordered_json extended_json(const ConfigValue& setting, const std::string& example) {
  const auto text = setting.json();
  auto json = nlohmann::ordered_json::parse(text, nullptr, false);
  reject_shell_syntax(setting, json);
  if (text.front() != example.front() || json.is_discarded() || !bson::query_from_json(json.dump())) {
    setting.fail(
        fmt::format("{} is not what MongoDB takes here", text),
        fmt::format(R"(write it as in {}, with a date as {{$date: "2026-01-05T10:00:00Z"}})", example));
  }
  return json;
}

void read_stages(const ConfigValue& setting, Config& config) {
  const auto stages = extended_json(setting, "[{$match: {operationType: insert}}]");
  for (const auto& stage : stages) {
    if (!stage.is_object() || stage.size() != 1)
      setting.fail(stage.dump() + " is not one stage", "give each its own entry of the list");
    if (stage.contains("$replaceRoot") || stage.contains("$replaceWith"))
      setting.fail("a stage that replaces the event leaves no change to write",
                   "reshape fullDocument with $set or $project");
    config.settings.source_options[stages_option] = stages.dump();
    config.unless_changelog =
        setting.error("source.pipeline leaves out changes, so no mirror could be kept by it",
                      "set sink.mode: changelog, or use filter: and projection: on the tables");
  }
}

void reject_conflicts_with_stages(const Config& config) {
  const Settings& settings = config.settings;
  const auto is_native = [](const TableRule& rule) { return !rule.options.native.empty(); };
  if (settings.filters_log && std::ranges::any_of(settings.selection.rules, is_native)) {
    throw Error{Remedy::reconfigure,
                "filter: and projection: need whole documents, which source.pipeline may not leave",
                "use one or the other; a stage can test ns.coll"};
  }
  if (config.polls && settings.filters_log) {
    throw Error{Remedy::reconfigure, "source.pipeline works on change events, and polling has none",
                "use filter: and projection: on the tables"};
  }
}

class MongoSourceConnector final : public SourceConnector, public Queryable {
 public:
  MongoSourceConnector() : SourceConnector{{"mongodb", "mongodb+srv"}, {"mongodb://"}} {}

  ConfigValue::Handlers keys(Config& config) override {
    auto keys =
        mongodb_only({{"pipeline", [&config](const ConfigValue& value) { read_stages(value, config); }}});
    keys.merge(own_keys({{"poll", [this](const ConfigValue& value) { read_polling(value); }}},
                        "only MongoDB can be polled", "remove source.poll"));
    return keys;
  }

  ConfigValue::Handlers table_keys(TableRule& rule) override {
    projects_id_away_ = false;
    return mongodb_only({
        {"filter",
         [&rule](const ConfigValue& value) {
           rule.options.native.filters = {extended_json(value, "{age: {$gte: 18}}").dump()};
         }},
        {"projection", [this, &rule](const ConfigValue& value) { read_projection(value, rule.options); }},
    });
  }

  void check_table(const ConfigValue& entry, const TableRule& rule) override {
    if (std::ranges::any_of(rule.options.exclude, [](const auto& path) { return path.starts_with("_id."); }))
      entry.fail("_id is the key, and no part of it can be left out", "take it out of exclude:");
    if (!rule.options.exclude.contains(std::string{id_column})) return;
    excluded_id_ =
        entry.error("_id is the key, which only a mirror in files or on standard output can do without",
                    projects_id_away_ ? "take it out of projection:" : "take it out of exclude:");
  }

  void require_unused(const Config& config) const override {
    Connector::require_unused(config);
    if (config.polls && !config.source_url.empty())
      throw Error{Remedy::reconfigure, "only MongoDB can be polled", "use --read log or --read snapshot"};
  }

  OpenedSource open(Config& config) override {
    using enum SourceOptions::Read;
    auto& settings = config.settings;
    const auto url = server_url(config.source_url, "source");
    auto& stages = settings.source_options[stages_option];
    if (stages.empty() && config.touches_rows) stages = config.stored_options[stages_option];
    settings.filters_log = !stages.empty();
    reject_conflicts_with_stages(config);
    config.name_if_unnamed(database_of(url));
    config.unless_key_is_optional = excluded_id_;
    settings.polling = config.polls ? std::optional{polling_} : std::nullopt;
    config.format.debezium.source = {
        .flavour_of = [](const SourceSchema* /*table*/) { return debezium::Flavour::mongodb; },
        .place_of =
            [](std::string_view position) {
              return debezium::PositionParts{
                  .number = static_cast<std::int32_t>(StreamPosition::parse(position).time)};
            }};
    const auto without_log = config.polls ? poll : snapshot;
    return source_factory({.login = {.url = url, .password = config.source_password.take()},
                           .read = settings.snapshot ? without_log : log,
                           .selection = settings.selection,
                           .poll = poll_,
                           .stages = stages});
  }

  std::unique_ptr<DocumentStore> open_document_store(const Config& config) override {
    return mongodb::open_document_store(
        {.url = server_url(config.source_url, "source"), .password = config.source_password});
  }

 private:
  ConfigValue::Handlers mongodb_only(ConfigValue::Handlers keys) {
    return own_keys(std::move(keys), "this is in MongoDB's own terms, and the source is not MongoDB",
                    "remove it; where: and columns: work for every source");
  }

  void read_projection(const ConfigValue& setting, ColumnOptions& options) {
    auto projection = extended_json(setting, "{name: 1, age: 1}");
    const auto id = projection.value("_id", nlohmann::ordered_json{});
    projects_id_away_ = id == 0 || id == false;
    if (projects_id_away_) {
      projection.erase("_id");
      options.exclude.emplace(id_column);
    }
    if (!projection.empty()) options.native.projections = {projection.dump()};
  }

  void read_polling(const ConfigValue& setting) {
    setting.read({
        {"cursor",
         [&](const ConfigValue& value) {
           poll_.field = value.name();
           const std::vector<std::string> parts = absl::StrSplit(poll_.field, '.');
           if (std::ranges::any_of(parts,
                                   [](const auto& part) { return part.empty() || part.starts_with('$'); }))
             value.fail(fmt::format("'{}' is no field", poll_.field), "name one, as in updatedAt");
         }},
        {"interval", [&](const ConfigValue& value) { polling_.interval = value.duration(); }},
        {"batch_size",
         [&](const ConfigValue& value) { poll_.batch_size = value.integer(1, max_poll_batch); }},
        {"reconcile_every", [&](const ConfigValue& value) { polling_.reconcile_every = value.duration(); }},
    });
  }

  PollOptions poll_;
  Polling polling_;
  bool projects_id_away_ = false;  // Whether the current entry of `tables:` projects `_id` away.
  std::optional<Error> excluded_id_;
};

class MongoSinkConnector final : public SinkConnector {
 public:
  MongoSinkConnector() : SinkConnector{{"mongodb", "mongodb+srv"}, {"mongodb://"}} {}

  SinkFactory open(Config& config) override {
    const auto url = server_url(config.sink_url, "sink");
    auto& space = config.settings.selection.space;
    if (const auto database = database_of(url); !space && !database.empty()) space = database;
    return
        [login = Login{.url = url, .password = config.sink_password.take()}](
            const std::string& pipeline, const TableName& /*topic*/) { return make_sink(login, pipeline); };
  }
};

}  // namespace

std::unique_ptr<SourceConnector> source_connector() { return std::make_unique<MongoSourceConnector>(); }
std::unique_ptr<SinkConnector> sink_connector() { return std::make_unique<MongoSinkConnector>(); }

}  // namespace logwake::mongodb
