#include "app/config_file.h"

#include <algorithm>

#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "formats/sink_names.h"
#include "query/where_clause.h"

namespace logwake {
namespace {

constexpr int max_workers = 64;
constexpr int highest_rate = 1'000'000'000;

// For a setter that flags share.
ConfigValue::Handler set_by(Config& config, void (Config::*set)(const std::string&)) {
  return [&config, set](const ConfigValue& setting) {
    const auto value = setting.text();
    setting.located([&] { (config.*set)(value); });
  };
}

std::vector<std::string> field_names(const ConfigValue& setting) {
  std::vector<std::string> names;
  for (const auto& item : setting.list()) {
    // Taken as one name, "a, b" would exclude nothing.
    if (setting.is_unquoted_scalar() && item.text().find_first_of(", ") != std::string::npos) {
      item.fail(fmt::format("'{}' could be one name or several", item.text()), "write a list, as in [a, b]");
    }
    if (!std::ranges::contains(names, item.name())) names.push_back(item.name());
  }
  return names;
}

void read_types(const ConfigValue& setting, ColumnOptions& options) {
  for (const auto& [field, value] : setting.entries()) {
    const auto type = Type::parse(value.text());
    if (!type || !type->can_be_pinned()) {
      value.fail(fmt::format("unknown type '{}'", value.text()),
                 "use boolean, integer, bigint, double precision, numeric, \"numeric(p,s)\", text, bytea, "
                 "uuid, date, "
                 "timestamptz or jsonb");
    }
    if (field == id_column && type->kind == Kind::json) value.fail("the key cannot be jsonb", "use text");
    options.types[field] = *type;
  }
}

std::string read_condition(const ConfigValue& setting) {
  const std::string clause{absl::StripSuffix(setting.text(), ";")};
  setting.located([&] { sql::WhereClause::require_syntax(clause); });
  return clause;
}

void read_table(const ConfigValue& entry, Selection& selection, ConnectorList& connectors) {
  if (!entry.is_map()) {
    selection.add(entry.text());
    return;
  }
  std::string name;
  TableRule rule;
  ColumnOptions& options = rule.options;
  ConfigValue::Handlers keys{
      {"name", [&](const ConfigValue& value) { name = value.text(); }},
      {"as", [&](const ConfigValue& value) { rule.as = value.text(); }},
      {"columns",
       [&](const ConfigValue& value) { options.columns.emplace(std::from_range, field_names(value)); }},
      {"exclude", [&](const ConfigValue& value) { options.exclude.insert_range(field_names(value)); }},
      {"key",
       [&](const ConfigValue& value) {
         options.key = field_names(value);
         if (options.key.empty()) value.fail("'key' is empty", "list its columns, or remove the line");
       }},
      {"types", [&](const ConfigValue& value) { read_types(value, options); }},
      {"where", [&](const ConfigValue& value) { options.where = {read_condition(value)}; }},
  };
  for (const auto& source : connectors.sources) keys.merge(source->table_keys(rule));
  for (const auto& sink : connectors.sinks) keys.merge(sink->table_keys(rule));
  entry.read(keys);
  if (name.empty()) entry.fail("this table has no name", "add name: to it");
  if (name.starts_with('!'))
    entry.fail("an exclusion takes no options", fmt::format("write it as - \"{}\"", name));
  if (rule.as && name.contains('*'))
    entry.fail("as: cannot name every table of a pattern", "give as: to one named table");
  rule.pattern = Pattern{name};
  for (const auto& source : connectors.sources) source->check_table(entry, rule);
  selection.add(name);
  selection.rules.push_back(std::move(rule));
}

void read_tables(const ConfigValue& setting, Config& config, ConnectorList& connectors) {
  const auto entries = setting.list();
  if (entries.empty())
    setting.fail("'tables' is empty", "list some, or remove the key to select every table");
  for (const auto& entry : entries) read_table(entry, config.settings.selection, connectors);
}

void read_source(const ConfigValue& setting, Config& config, ConnectorList& connectors) {
  auto keys = config.source_password.keys();
  for (const auto& source : connectors.sources) keys.merge(source->keys(config));
  keys.insert({
      {"url", [&](const ConfigValue& value) { config.source_url = value.text(); }},
      {"read", set_by(config, &Config::set_read)},
      {"workers", [&](const ConfigValue& value) { config.workers = value.integer(1, max_workers); }},
      {"max_rows_per_second",
       [&](const ConfigValue& value) { config.max_rows_per_second = value.integer(1, highest_rate); }},
      {"copy", [&](const ConfigValue& value) { config.settings.copy = value.boolean(); }},
      {"start_at",
       [&](const ConfigValue& value) {
         const auto token =
             value.is_map() ? value.entries() : std::vector<std::pair<std::string, ConfigValue>>{};
         config.settings.start_at =
             token.size() == 1 && token.front().first == "_data" ? token.front().second.text() : value.text();
       }},
  });
  setting.read(keys);
}

void read_sink(const ConfigValue& setting, Config& config, ConnectorList& connectors) {
  auto keys = config.format.keys();
  keys.merge(config.sink_password.keys());
  for (const auto& sink : connectors.sinks) keys.merge(sink->keys(config));
  keys.insert({
      {"url", [&](const ConfigValue& value) { config.sink_url = value.text(); }},
      {"mode", set_by(config, &Config::set_mode)},
      {"namespace", [&](const ConfigValue& value) { config.settings.selection.space = value.text(); }},
      {"commit_interval", [&](const ConfigValue& value) { config.commit_interval = value.duration(); }},
  });
  setting.read(keys);
}

}  // namespace

void load_config(const std::string& path, Config& config, ConnectorList& connectors) {
  config.has_file = true;
  ConfigValue::load(path).read({
      {"name", [&](const ConfigValue& value) { config.settings.name = value.text(); }},
      {"on_table_error",
       [&](const ConfigValue& value) {
         value.located([&, text = value.text()] {
           config.settings.pauses_tables = one_of("on_table_error", text, {"pause", "stop"}) == "pause";
         });
       }},
      {"source", [&](const ConfigValue& value) { read_source(value, config, connectors); }},
      {"sink", [&](const ConfigValue& value) { read_sink(value, config, connectors); }},
      {"tables", [&](const ConfigValue& value) { read_tables(value, config, connectors); }},
  });
}

}  // namespace logwake
