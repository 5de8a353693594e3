#include "app/command_line.h"

#include <CLI/CLI.hpp>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "app/completions.h"
#include "app/config_file.h"
#include "base/log.h"
#include "formats/number.h"

namespace logwake {
namespace {

struct Flags {
  std::optional<std::string> file;
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<std::string> mode;
  std::optional<std::string> read;
  std::optional<std::string> name;
  std::optional<std::string> state;
  std::vector<std::string> tables;
  std::vector<std::string> adopt;
  bool once = false;
};

// The flag takes effect as it is parsed, so that it holds for an error in a later flag too.
void add_log_flag(CLI::App& command) {
  command
      .add_option_function<std::string>(
          "--log-format",
          [](const std::string& format) {
            if (format == "json") log::use_json();
          },
          "Of the messages on standard error (default: text)")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case))
      ->trigger_on_parse();
}

// Each use of the option takes one value, also where it may be repeated.
void add_value(CLI::App& command, const char* name, const char* type, auto& variable, const char* help) {
  command.add_option(name, variable, help)->type_name(type)->allow_extra_args(false);
}

void add_pipeline_flags(CLI::App& command, Flags& flags) {
  add_value(command, "-c,--config", "FILE", flags.file, "The pipeline, in YAML or JSON; flags override it");
  add_value(command, "--from", "URL", flags.from,
            "The source: mongodb://HOST/DATABASE?replicaSet=NAME, postgresql://HOST/DATABASE, "
            "mysql://USER@HOST/DATABASE or kafka://HOST:PORT/PREFIX");
  add_value(command, "--to", "URL", flags.to,
            "The sink: postgresql://HOST/DATABASE, mongodb://HOST/DATABASE, iceberg:FOLDER, "
            "iceberg+https://HOST/PATH, kafka://HOST:PORT, file:FOLDER, or - (default)");
  add_value(command, "--table", "PATTERN", flags.tables,
            "A table, 'events_*' or '!debug'; may be repeated (default: all)");
  add_value(command, "--mode", "mirror|changelog", flags.mode, "What the sink holds");
  add_value(command, "--read", "log|poll|snapshot", flags.read, "How the source is read (default: log)");
  add_value(command, "--name", "NAME", flags.name, "The pipeline's name (default: the source database's)");
  add_value(command, "--state", "FILE", flags.state,
            "Where to keep progress when writing to standard output");
  add_log_flag(command);
}

void add_query_flags(CLI::App& command, Flags& flags, QueryRequest& query) {
  using enum sql::Format;
  const std::map<std::string, sql::Format> formats{
      {"table", table}, {"csv", csv}, {"jsonl", jsonl}, {"parquet", parquet}};
  auto& options = query.options;
  const auto set_format = [&query, formats](const std::string& name) { query.format = formats.at(name); };
  const auto set_sample = [&options](const std::string& size) {
    options.sample = number::parse<std::int32_t>(size);
    if (options.sample < 1 && !absl::EqualsIgnoreCase(size, "all"))
      throw CLI::ValidationError{"--sample", "it takes a number from 1 up, or 'all'"};
  };
  command.add_option("SQL", query.statements,
                     "In DuckDB's dialect (default: from standard input, with a prompt)");
  add_value(command, "--from", "URL", flags.from, "mongodb://HOST/DATABASE");
  add_value(command, "-c,--config", "FILE", flags.file, "A pipeline whose source to read");
  command
      .add_option_function<std::string>("--format", set_format,
                                        "Default: by --output's extension, or a table on a terminal, or CSV")
      ->transform(CLI::IsMember(formats, CLI::ignore_case));
  add_value(command, "-o,--output", "FILE", query.output, "Write the result here");
  command
      .add_option("--unnest", options.unnest, "Embedded fields become columns \"a.b\", down to this depth")
      ->check(CLI::Range(0, 100));
  add_value(command, "--type", "COLLECTION.FIELD=TYPE", options.types,
            "Cast a field, with NULL for what does not fit; may be repeated");
  add_value(command, "--catch-all", "COLUMN", options.catch_all,
            "One JSON column for all but _id and the fields under --type");
  command
      .add_option_function<std::string>("--sample", set_sample,
                                        "Documents to guess types from (default: 1000)")
      ->type_name("N|all");
  command.add_flag_callback(
      "--no-pushdown", [&options] { options.pushdown = false; }, "Send MongoDB no filter, limit or count");
  command.add_flag("--explain", options.explain, "Show what would be sent to MongoDB, and run nothing");
  add_log_flag(command);
}

// A URL in the wrong place has not been checked, so there is no telling where its password ends.
std::string without_urls(std::string message, std::span<const char* const> arguments) {
  for (const std::string_view argument : arguments) {
    if (const auto scheme = argument.find("://"); scheme != std::string_view::npos)
      absl::StrReplaceAll({{argument.substr(scheme), "://..."}}, &message);
  }
  return message;
}

Config combine(const Flags& flags, ConnectorList& connectors) {
  Config config;
  if (flags.file) load_config(*flags.file, config, connectors);
  if (flags.from) config.source_url = absl::StripAsciiWhitespace(*flags.from);
  if (flags.to) config.sink_url = absl::StripAsciiWhitespace(*flags.to);
  if (flags.mode) config.set_mode(*flags.mode);
  if (flags.read) config.set_read(*flags.read);
  if (flags.name) config.settings.name = *flags.name;
  config.state_file = flags.state;
  config.settings.once = flags.once;
  for (const auto& table : flags.adopt) config.settings.adopt.emplace_back(table);
  if (!flags.tables.empty()) {
    // The file's options stay with their tables, so that a flag cannot bring an excluded column back.
    auto& selection = config.settings.selection;
    // Exclusions alone only narrow the file's selection.
    if (std::ranges::any_of(flags.tables, [](const std::string& table) { return !table.starts_with('!'); })) {
      selection.patterns.clear();
      selection.excluded_tables.clear();
    }
    for (const auto& table : flags.tables) selection.add(table);
  }
  return config;
}

std::string_view way_of_reading(bool polls, bool snapshot) {
  if (polls) return "poll";
  return snapshot ? "snapshot" : "log";
}

void require_flags_agree(const State& state, const Invocation& invocation) {
  const Config& config = invocation.config;
  const auto contradicted = [&](std::string_view flag, std::string_view stored) {
    return Error{Remedy::intervene,
                 fmt::format("the pipeline '{}' last ran with {} {}", config.settings.name, flag, stored),
                 fmt::format("leave {} out, or correct --name or --to if another pipeline is meant", flag)};
  };
  if (invocation.has_mode_flag && config.changelog != state.changelog)
    throw contradicted("--mode", state.changelog ? "changelog" : "mirror");
  // A first run that was cut short has no position either.
  const auto read = way_of_reading(state.polls, state.position.empty());
  if (invocation.has_read_flag && state.watched &&
      read != way_of_reading(config.polls, config.settings.snapshot))
    throw contradicted("--read", read);
}

}  // namespace

std::optional<Invocation> parse_command_line(int argc, const char* const* argv) {
  CLI::App app{"Logwake keeps a copy of a live database in another system, exactly once.", "logwake"};
  app.set_version_flag("--version", "logwake " LOGWAKE_VERSION);
  app.require_subcommand(0, 1);
  Flags flags;
  Invocation invocation;
  std::optional<Command> chosen;
  const auto add = [&](Command command, const char* name, const char* description) {
    auto* subcommand =
        app.add_subcommand(name, description)->callback([&chosen, command] { chosen = command; });
    add_pipeline_flags(*subcommand, flags);
    return subcommand;
  };
  auto* run = add(Command::run, "run", "Copy the source, then follow its changes");
  run->add_flag("--once", flags.once, "Stop once the sink has caught up");
  add_value(*run, "--adopt", "TABLE", flags.adopt,
            "Make a table that holds other rows equal to its source; may be repeated");
  run->add_flag("--standby", invocation.standby,
                "Wait while another process runs the pipeline, and take over when it falls silent");
  run->add_option_function<std::string>(
         "--listen",
         [&](const std::string& address) { invocation.listen = monitor::ListenAddress::parse(address); },
         "Serve a status page, metrics and health checks (default host: 127.0.0.1)")
      ->type_name("[HOST:]PORT");
  add_value(*add(Command::check, "check", "List every set-up problem with its fix; writes nothing"),
            "--adopt", "TABLE", flags.adopt, "Check as for 'run --adopt'; may be repeated");
  add(Command::status, "status", "Show the phase, rows and lag of each table")
      ->add_flag("--json", invocation.json, "Print JSON");
  auto* verify = add(Command::verify, "verify", "Compare the sink with its source, row by row");
  verify->add_flag("--repair", invocation.repair, "Mend the rows that differ");
  verify->add_flag("--json", invocation.json, "Print JSON");
  add(Command::resync, "resync", "Bring tables level with the source again")
      ->add_option("TABLE", invocation.tables, "Names or patterns")
      ->required();
  add(Command::drop, "drop",
      "Remove the pipeline's slot, publication and progress, or with --table only those tables; keeps the "
      "data");
  auto* init = add(Command::init, "init", "Print a commented configuration of what the source has");
  init->remove_option(init->get_option("--state"));
  auto* query = app.add_subcommand("query", "Run SQL over MongoDB collections");
  add_query_flags(*query->callback([&] { chosen = Command::query; }), flags, invocation.query);
  add_completions_command(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error{Remedy::reconfigure, without_urls(error.what(), {argv, argv + argc}),
                "see 'logwake --help' and 'logwake run --help'"};
  }
  if (!chosen) throw Error{Remedy::reconfigure, "no command is given", "see 'logwake --help'"};
  invocation.command = *chosen;
  invocation.config = combine(flags, invocation.connectors);
  for (const auto& table : flags.tables) invocation.named_tables.add(table);
  invocation.has_mode_flag = flags.mode.has_value();
  invocation.has_read_flag = flags.read.has_value();
  return invocation;
}

void take_stored_settings(const State& state, Invocation& invocation) {
  require_flags_agree(state, invocation);
  Config& config = invocation.config;
  const bool touches_rows = config.touches_rows = invocation.command != Command::status;
  config.settings.snapshot = state.position.empty();
  config.polls = state.polls;
  if (touches_rows) config.changelog = config.changelog.value_or(state.changelog);
  config.stored_options = state.source_options;
  if (!config.has_file) config.settings.copy = state.copies;
  // All of a pipeline's tables have one format, which cannot change.
  if (const auto first = state.tables.begin(); first != state.tables.end() && touches_rows) {
    config.format.is_debezium = first->second.mapping.encoding.contains("debezium");
    config.format.debezium.schemas = first->second.mapping.encoding.contains("schemas");
  }
  if (const auto& given = config.settings.selection; given.patterns.empty() &&
                                                     given.excluded_tables.empty() &&
                                                     (!given.space || given.space == state.selection.space))
    config.settings.selection = state.selection;
}

}  // namespace logwake
