#include "app/connectors.h"

#include <algorithm>

#include <fmt/format.h>

#include "app/iceberg_settings.h"
#include "app/url.h"
#include "connectors/files/sink/output.h"
#include "connectors/files/sink/sink.h"
#include "connectors/iceberg/sink/sink.h"
#include "connectors/mongodb/query/store.h"
#include "connectors/mongodb/sink/sink.h"
#include "connectors/mongodb/source/source.h"
#include "connectors/mysql/source/source.h"
#include "connectors/postgres/connection.h"
#include "connectors/postgres/sink/sink.h"
#include "connectors/postgres/source/source.h"

namespace logwake {
namespace {

constexpr auto source_forms =
    "give --from or source.url a URL that starts with mongodb://, postgresql://, mysql:// or mariadb://";
constexpr auto sink_forms =
    "give --to or sink.url a URL that starts with postgresql://, mongodb:// or iceberg+https://, or "
    "iceberg:FOLDER, file:FOLDER, or - for standard output";

// The URL with its scheme in lower case, as the drivers want it; or nothing, if it has another scheme.
std::optional<std::string> server_url(const std::string& url, std::string_view side,
                                      std::initializer_list<std::string_view> schemes) {
  const auto scheme = scheme_of(url);
  if (!std::ranges::contains(schemes, scheme) || !url.substr(scheme.size()).starts_with("://"))
    return std::nullopt;
  require_escaped_password(url, side);
  return scheme + url.substr(scheme.size());
}

Error unknown(const std::string& url, std::string_view side, const char* fix) {
  const auto scheme = scheme_of(url);
  if (url.empty()) return {Remedy::reconfigure, fmt::format("no {} is given", side), fix};
  if (scheme.empty()) return {Remedy::reconfigure, fmt::format("the {} is not a URL", side), fix};
  return {Remedy::reconfigure, fmt::format("this version of Logwake has no {} for '{}:' URLs", side, scheme),
          fix};
}

std::function<std::unique_ptr<Sink>()> choose_sink(Config& config) {
  const auto& url = config.sink_url;
  const auto& name = config.settings.name;
  if (config.state_file && url != "-") {
    throw Error{Remedy::reconfigure, "--state is for standard output; other sinks store their own progress",
                "remove it"};
  }
  const auto scheme = scheme_of(url);
  const bool is_iceberg = scheme == "iceberg" || scheme == "iceberg+http" || scheme == "iceberg+https";
  config.settings.commit_interval =
      config.commit_interval.value_or(std::chrono::seconds{is_iceberg ? 10 : 1});
  if (config.unless_iceberg && !is_iceberg) throw Error{*config.unless_iceberg};
  if (scheme == "file") {
    return [folder = folder_of(url), name, rolling = config.rolling] {
      return files::make_sink(folder, name, rolling);
    };
  }
  if (config.unless_files) throw Error{*config.unless_files};
  if (is_iceberg)
    return [options = iceberg_options(config), name] { return iceberg::make_sink(options, name); };
  if (url == "-") return files::output_factory(config.state_file, name);
  if (const auto postgres = server_url(url, "sink", {"postgresql", "postgres"})) {
    return [url = *postgres, name] { return postgres::make_sink(url, name); };
  }
  if (const auto mongo = server_url(url, "sink", {"mongodb", "mongodb+srv"})) {
    auto& space = config.settings.selection.space;
    if (const auto database = mongodb::database_of(*mongo); !space && !database.empty()) space = database;
    return [url = *mongo, name] { return mongodb::make_sink(url, name); };
  }
  throw unknown(url, "sink", sink_forms);
}

void require_no_publication(const Config& config) {
  if (config.publication)
    throw Error{Remedy::reconfigure, "only PostgreSQL has publications", "remove source.publication"};
}

std::function<std::unique_ptr<Source>()> choose_mongodb_source(Config& config, const std::string& url) {
  using enum mongodb::SourceOptions::Read;
  require_no_publication(config);
  auto& settings = config.settings;
  const auto database = mongodb::database_of(url);
  if (settings.name.empty()) settings.name = database.empty() ? "logwake" : database;
  settings.polling = config.polls ? std::optional{config.polling} : std::nullopt;
  const auto without_log = config.polls ? poll : snapshot;
  return mongodb::source_factory({.url = url,
                                  .read = settings.snapshot ? without_log : log,
                                  .selection = settings.selection,
                                  .poll = config.poll,
                                  .stages = settings.stages});
}

// Also gives the pipeline its default name.
std::function<std::unique_ptr<Source>()> choose_source(Config& config) {
  auto& settings = config.settings;
  const auto mongo = server_url(config.source_url, "source", {"mongodb", "mongodb+srv"});
  if (mongo) return choose_mongodb_source(config, *mongo);
  if (config.unless_mongodb_source) throw Error{*config.unless_mongodb_source};
  if (config.polls && !config.source_url.empty())
    throw Error{Remedy::reconfigure, "only MongoDB can be polled", "use --read log or --read snapshot"};
  if (const auto url = server_url(config.source_url, "source", {"postgresql", "postgres"})) {
    const auto database = postgres::database_of(*url);
    if (settings.name.empty()) settings.name = database.empty() ? "logwake" : database;
    config.unless_mirror_stream.reset();
    return postgres::source_factory({.url = *url,
                                     .publication = config.publication,
                                     .snapshot = settings.snapshot,
                                     .temporary = config.sink_url == "-" && !config.state_file});
  }
  require_no_publication(config);
  if (const auto url = server_url(config.source_url, "source", {"mysql", "mariadb"})) {
    auto address = mysql::Address::parse(*url);
    if (settings.name.empty()) settings.name = address.database.empty() ? "logwake" : address.database;
    config.unless_mirror_stream.reset();
    return mysql::source_factory(std::move(address), settings.snapshot);
  }
  throw unknown(config.source_url, "source", source_forms);
}

}  // namespace

std::unique_ptr<DocumentStore> choose_store(const Config& config) {
  const auto url = server_url(config.source_url, "source", {"mongodb", "mongodb+srv"});
  if (!url)
    throw Error{Remedy::reconfigure, "query reads MongoDB, and is given no URL of one",
                "add --from mongodb://HOST/DATABASE"};
  return mongodb::open_store(*url);
}

Connectors choose_connectors(Config& config) {
  config.require_consistent();
  auto& settings = config.settings;
  Connectors connectors{.source = choose_source(config), .sink = choose_sink(config)};
  const bool is_stream = connectors.sink()->limits().holds_lines;
  settings.changelog = config.changelog.value_or(is_stream);
  if (config.unless_mirror_stream && (!is_stream || settings.changelog))
    throw Error{*config.unless_mirror_stream};
  if (config.unless_changelog && !settings.changelog) throw Error{*config.unless_changelog};
  return connectors;
}

}  // namespace logwake
