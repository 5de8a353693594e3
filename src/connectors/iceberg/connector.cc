#include "connectors/iceberg/connector.h"

#include <cstdlib>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "connectors/iceberg/sink/sink.h"
#include "connectors/kit/url.h"

namespace logwake::iceberg {
namespace {

namespace fs = std::filesystem;
constexpr std::chrono::seconds default_commit_interval{10};

ConfigValue::Handler into(std::string& text) {
  return [&text](const ConfigValue& value) { text = value.text(); };
}

void read_catalog(const ConfigValue& setting, CatalogAccess& access) {
  setting.read({
      {"token", into(access.token)},
      {"client_id", into(access.client_id)},
      {"client_secret", into(access.client_secret)},
      {"oauth_url", into(access.oauth_url)},
      {"scope", into(access.scope)},
      {"ca_file", into(access.ca_file)},
      {"sigv4",
       [&](const ConfigValue& value) {
         value.read({{"service", into(access.sigv4_service)}, {"region", into(access.sigv4_region)}});
         if (access.sigv4_service.empty() || access.sigv4_region.empty())
           value.fail("sigv4 takes a service and a region", "write it as {service: glue, region: eu-west-1}");
       }},
  });
  if (access.client_id.empty() != access.client_secret.empty())
    setting.fail("client_id and client_secret go together", "give both");
}

void read_s3(const ConfigValue& setting, S3Access& access) {
  setting.read({
      {"endpoint", into(access.endpoint)},
      {"region", into(access.region)},
      {"access_key_id", into(access.access_key_id)},
      {"secret_access_key", into(access.secret_access_key)},
      {"session_token", into(access.session_token)},
      {"path_style", [&](const ConfigValue& value) { access.path_style = value.boolean(); }},
  });
  if (access.access_key_id.empty() != access.secret_access_key.empty())
    setting.fail("access_key_id and secret_access_key go together", "give both");
}

fs::path whole_path(const fs::path& path) {
  const auto whole = fs::absolute(path).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

// Readers parse a location as a URI, and yet do not decode it.
std::string location_of(const fs::path& folder) {
  const std::string path = whole_path(folder);
  return path.find_first_of("#?") == std::string::npos ? "file://" + path : path;
}

std::string read_location(const ConfigValue& setting) {
  const auto text = setting.text();
  const auto scheme = scheme_of(text);
  if (scheme.empty() || scheme == "file")
    return location_of(folder_of(scheme.empty() ? "file:" + text : text));
  const auto rest = text.substr(scheme.size(), text.find_last_not_of('/') + 1 - scheme.size());
  if ((scheme != "s3" && scheme != "s3a") || !rest.starts_with("://"))
    setting.fail(fmt::format("'{}' is neither a folder nor in S3", text),
                 "write a path, or s3://BUCKET/PATH");
  return scheme + rest;
}

fs::path cache_folder() {
  if (const char* cache = secure_getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/') return cache;
  const char* home = secure_getenv("HOME");
  if (home == nullptr)
    throw Error{Remedy::reconfigure, "there is no home folder to keep the index in", "set sink.index_dir"};
  return fs::path{home} / ".cache";
}

void read_rest_url(const std::string& url, const std::string& scheme, Options& options) {
  require_escaped_password(url, "sink");
  std::string_view rest = std::string_view{url}.substr(scheme.size());
  const bool has_host = absl::ConsumePrefix(&rest, "://");
  auto [address, query] =
      std::pair<std::string_view, std::string_view>{absl::StrSplit(rest, absl::MaxSplits('?', 1))};
  if (const auto at = address.find('@'); at != std::string_view::npos) {
    const std::pair<std::string, std::string> client =
        absl::StrSplit(address.substr(0, at), absl::MaxSplits(':', 1));
    options.catalog.client_id = percent_decoded(client.first);
    options.catalog.client_secret = percent_decoded(client.second);
    address.remove_prefix(at + 1);
  }
  // The protocol's paths add /v1 themselves.
  address = absl::StripSuffix(absl::StripSuffix(address, "/"), "/v1");
  if (!has_host || address.empty() ||
      options.catalog.client_id.empty() != options.catalog.client_secret.empty()) {
    throw Error{
        Remedy::reconfigure, "the sink's URL is not that of a REST catalog",
        "write iceberg+https://HOST/PATH?warehouse=NAME, with CLIENT:SECRET@ before the host if need be"};
  }
  options.url = fmt::format("{}://{}", scheme.substr(scheme.find('+') + 1), address);
  for (const std::string_view option : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(option, absl::MaxSplits('=', 1));
    const auto name = absl::AsciiStrToLower(pair.first);
    if (name != "warehouse" && name != "prefix") {
      throw Error{Remedy::reconfigure, fmt::format("the sink's URL has the option '{}'", pair.first),
                  "it takes only warehouse and prefix; credentials go in sink.catalog"};
    }
    if (name == "warehouse") options.warehouse = percent_decoded(pair.second);
    if (name == "prefix") options.prefix = pair.second;
  }
}

std::vector<PartitionTerm> read_partitioning(const ConfigValue& setting) {
  std::vector<PartitionTerm> terms;
  std::string text;
  const auto items = setting.list();
  for (const auto& item : items) {
    // Inside [ ], YAML splits bucket(16, id) at its comma.
    text += (text.empty() ? "" : ",") + item.text();
    if (text.contains('(') && !text.contains(')') && &item != &items.back()) continue;
    const auto term = PartitionTerm::parse(text);
    if (!term || term->column.find_first_of(",(") != std::string::npos) {
      item.fail(fmt::format("'{}' is no way to partition", text),
                "list columns, or year(c), month(c), day(c), hour(c), bucket(n, c) or truncate(n, c)");
    }
    const auto is_alike = [&](const PartitionTerm& other) {
      const auto is_time = [](Transform each) { return each >= Transform::year && each <= Transform::hour; };
      return other == *term ||
             (other.column == term->column && is_time(other.transform) && is_time(term->transform));
    };
    if (std::ranges::any_of(terms, is_alike))
      item.fail(fmt::format("'{}' repeats an earlier term", text), "keep one");
    terms.push_back(*term);
    text.clear();
  }
  return terms;
}

class IcebergConnector final : public SinkConnector {
 public:
  IcebergConnector() : SinkConnector{{"iceberg"}, {"iceberg+https://", "iceberg:FOLDER"}} {}

  bool accepts(const std::string& url) const override {
    return std::ranges::contains(std::array{"iceberg", "iceberg+http", "iceberg+https"}, scheme_of(url));
  }

  ConfigValue::Handlers keys(Config& /*config*/) override {
    ConfigValue::Handlers keys{
        {"catalog", [this](const ConfigValue& value) { read_catalog(value, options_.catalog); }},
        {"s3", [this](const ConfigValue& value) { read_s3(value, options_.s3); }},
        {"location", [this](const ConfigValue& value) { options_.location = read_location(value); }},
        {"index_dir",
         [this](const ConfigValue& value) {
           options_.index_dir = whole_path(folder_of("file:" + value.text()));
         }},
        {"format_version",
         [this](const ConfigValue& value) { options_.format_version = value.integer(2, 3); }},
        {"snapshot_retention",
         [this](const ConfigValue& value) { options_.snapshot_retention = value.duration(); }},
    };
    return only_here(std::move(keys));
  }

  ConfigValue::Handlers table_keys(TableRule& rule) override {
    return only_here({{"partition_by",
                       [&rule](const ConfigValue& value) { rule.partition_by = read_partitioning(value); }}});
  }

  SinkFactory open(Config& config) override {
    Options options = options_;
    options.workers = config.settings.workers;
    options.commit_interval = config.settings.commit_interval =
        config.commit_interval.value_or(default_commit_interval);
    if (const auto scheme = scheme_of(config.sink_url); scheme == "iceberg") {
      options.folder = whole_path(folder_of(config.sink_url));
      if (options.location.empty()) options.location = location_of(options.folder);
      if (options.index_dir.empty()) options.index_dir = options.folder / ".logwake";
    } else {
      read_rest_url(config.sink_url, scheme, options);
      if (options.index_dir.empty()) options.index_dir = cache_folder() / "logwake" / "index";
    }
    const auto& access = options.catalog;
    if (std::ranges::count(
            std::array{access.token.empty(), access.client_id.empty(), access.sigv4_service.empty()}, false) >
        1)
      throw Error{Remedy::reconfigure, "the catalog is given several kinds of credentials",
                  "keep one of token, client_id and sigv4"};
    return [options](const std::string& pipeline, const TableName& /*topic*/) {
      return make_sink(options, pipeline);
    };
  }

 private:
  ConfigValue::Handlers only_here(ConfigValue::Handlers keys) {
    return own_keys(std::move(keys), "only an Iceberg sink has {}:", "remove it");
  }

  Options options_;
};

}  // namespace

std::unique_ptr<SinkConnector> sink_connector() { return std::make_unique<IcebergConnector>(); }

}  // namespace logwake::iceberg
