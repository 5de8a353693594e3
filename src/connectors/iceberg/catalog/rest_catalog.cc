// A client of Iceberg's REST catalog protocol. It never sends a commit twice.

#include <array>

#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "base/pool.h"
#include "base/semaphore.h"
#include "connectors/iceberg/catalog/catalog.h"
#include "connectors/iceberg/catalog/credentials.h"
#include "connectors/iceberg/catalog/metadata_change.h"
#include "connectors/iceberg/catalog/metadata_json.h"

namespace logwake::iceberg {
namespace {

using nlohmann::json;

constexpr long bad_request = 400;
constexpr long unauthorized = 401;
constexpr long forbidden = 403;
constexpr long not_found = 404;
constexpr long conflict = 409;
constexpr long token_expired = 419;

void merge(Entries& settings, const json& object, const char* member) {
  if (!object.contains(member)) return;
  for (const auto& [name, value] : object.at(member).items()) {
    if (value.is_string()) settings[name] = value;
  }
}

std::optional<Encryption> encryption_in(Entries& offered, const TableName& table) {
  constexpr std::size_t customer_key_bytes = 32;
  using enum Encryption::Type;
  const auto type = absl::AsciiStrToLower(offered["s3.sse.type"]);
  const auto& key = offered["s3.sse.key"];
  if (type.empty() || type == "none") return std::nullopt;
  if (type == "s3") return Encryption{.type = s3_key};
  if (type == "kms") return Encryption{.type = kms_key, .key = key};
  if (type == "dsse-kms") return Encryption{.type = dual_layer_kms_key, .key = key};
  if (std::string bytes;
      type == "custom" && absl::Base64Unescape(key, &bytes) && bytes.size() == customer_key_bytes)
    return Encryption{.type = customer_key, .key = bytes};
  throw Error{
      Remedy::intervene,
      fmt::format("{} cannot be encrypted as the catalog asks, with the s3.sse.type '{}'", table.text(),
                  type),
      "have the catalog set it to s3, kms or dsse-kms, or to custom with 32 bytes in base64 as s3.sse.key"};
}

// The user's settings take precedence over those that the catalog offers.
S3Access combined(S3Access access, Entries offered, const TableName& table) {
  access.encryption = encryption_in(offered, table);
  if (access.endpoint.empty()) access.endpoint = offered["s3.endpoint"];
  if (access.region.empty())
    access.region = offered[offered.contains("s3.region") ? "s3.region" : "client.region"];
  if (!access.path_style && offered.contains("s3.path-style-access"))
    access.path_style = offered["s3.path-style-access"] == "true";
  if (!access.access_key_id.empty()) return access;
  access.access_key_id = offered["s3.access-key-id"];
  access.secret_access_key = offered["s3.secret-access-key"];
  access.session_token = offered["s3.session-token"];
  return access;
}

json answer_in(const Response& response, const std::string& action) {
  auto answer = json::parse(response.body, nullptr, false);
  if (response.is_ok() && (answer.is_object() || response.body.empty())) return answer;
  const json::json_pointer nested{"/error/message"};
  std::string message = response.is_ok() ? "the answer is not JSON" : "";
  if (answer.contains(nested)) message = answer.at(nested).dump();
  if (answer.contains("message")) message = answer.at("message").dump();
  // A secret may be about to be replaced, so one that is refused is tried again.
  const bool is_unknown = response.status == unauthorized || response.status == token_expired;
  const bool is_refused = is_unknown || response.status == forbidden;
  throw Error{
      response.is_transient_error() || is_unknown ? Remedy::retry : Remedy::intervene,
      fmt::format("the catalog would not {}: HTTP {} {}", action, response.status, message.substr(0, 500)),
      is_refused
          ? "check the credentials in sink.catalog, and their rights"
          : "check the sink's URL and warehouse; if it is a name, change that with as: or sink.namespace"};
}

MetadataJson metadata_in(const Response& response, const std::string& action) {
  return {response.body.size(), [&] { return answer_in(response, action); }};
}

class RestCatalog final : public Catalog {
 public:
  explicit RestCatalog(Options options)
      : options_{std::move(options)},
        credentials_{options_},
        connections_{[this] { return std::make_unique<Http>(options_.catalog.ca_file); }} {}

  std::optional<Table> load(const TableName& name, SnapshotScope scope) override {
    const auto answer = ask_for(name, scope);
    if (!answer) return std::nullopt;
    const auto access = access_in(answer->tree(), name);
    const auto renew = [this, name, access] {
      const auto fresh = ask_for(name, SnapshotScope::refs);
      return fresh ? access_in(fresh->tree(), name) : access;
    };
    const bool is_vended = access.access_key_id != options_.s3.access_key_id;
    return table_in(answer->tree(), name,
                    is_vended ? std::make_shared<Storage>(access, renew) : std::make_shared<Storage>(access));
  }

  std::optional<Table> reload(const TableName& name) override {
    if (auto table = load(name, SnapshotScope::refs)) return table;
    const auto is_its_space = [&](const json& each) { return each == json::array({name.space}); };
    const auto is_it = [&](const json& each) { return each.value("name", "") == name.name; };
    if (may_be_listed(root() + "/namespaces", "namespaces", is_its_space) &&
        may_be_listed(path_of(name.space) + "/tables", "identifiers", is_it)) {
      throw Error{
          Remedy::retry,
          fmt::format("the catalog answers HTTP 404 for {}, but its listings do not show that it is gone",
                      name.text())};
    }
    return std::nullopt;
  }

  void create(const TableName& name, const TableSchema& schema, int format,
              const Entries& properties) override {
    if (const auto space = path_of(name.space); send({.url = space}).status == not_found) {
      const auto made = post(root() + "/namespaces",
                             {{"namespace", json::array({name.space})}, {"properties", json::object()}});
      if (made.status != conflict) answer_in(made, "create the namespace " + name.space);
    }
    json request{{"name", name.name},
                 {"schema", schema_json(schema, 0)},
                 {"properties", properties},
                 {"stage-create", false}};
    request["properties"]["format-version"] = std::to_string(format);
    if (!options_.location.empty()) request["location"] = location_under(options_.location, name);
    const auto response = post(path_of(name.space) + "/tables", request);
    if (response.status != conflict) answer_in(response, "create " + name.text());
  }

  std::optional<Table> commit(const Table& table, const MetadataChange& change) override {
    const auto& name = table.name;
    // Commits to one table take turns, so that this process does not conflict with itself.
    const std::scoped_lock lock{commits_.at(absl::HashOf(name.text()) % commits_.size())};
    const auto response =
        post(path_of(name), {{"identifier", {{"namespace", json::array({name.space})}, {"name", name.name}}},
                             {"requirements", change.requirements()},
                             {"updates", change.updates()}});
    if (response.status == conflict || response.status == not_found) return std::nullopt;
    // No requirement covers the sequence numbers, which a commit to another branch takes too.
    if (response.status == bad_request) {
      const auto now = load(name, SnapshotScope::refs);
      if (now && now->metadata->last_sequence != table.metadata->last_sequence) return std::nullopt;
    }
    return table_in(metadata_in(response, "commit to " + name.text()).tree(), name, table.storage);
  }

  void drop(const TableName& name) override {
    const auto response = send({.method = "DELETE", .url = path_of(name)});
    if (response.status != not_found) answer_in(response, "drop " + name.text());
  }

 private:
  Response send(const Request& request) {
    const std::scoped_lock permit{requests_};
    const auto http = connections_.lease();
    auto response = http->send(credentials_.added_to(request, *http));
    if ((response.status == unauthorized || response.status == token_expired) && credentials_.discard_token())
      return http->send(credentials_.added_to(request, *http));
    return response;
  }

  Response post(std::string url, const json& body) {
    return send({.method = "POST",
                 .url = std::move(url),
                 .body = body.dump(),
                 .headers = {"Content-Type: application/json"}});
  }

  // The first call asks for the catalog's settings.
  const std::string& root() {
    const std::scoped_lock lock{root_mutex_};
    if (!root_.empty()) return root_;
    const auto query = options_.warehouse.empty() ? "" : "?warehouse=" + percent_encoded(options_.warehouse);
    const json config = answer_in(send({.url = options_.url + "/v1/config" + query}), "tell its settings");
    merge(settings_, config, "defaults");
    if (!options_.prefix.empty()) settings_["prefix"] = options_.prefix;
    merge(settings_, config, "overrides");
    return root_ = options_.url + (settings_["prefix"].empty() ? "/v1" : "/v1/" + settings_["prefix"]);
  }

  std::string path_of(const std::string& space) { return root() + "/namespaces/" + percent_encoded(space); }
  std::string path_of(const TableName& name) {
    return path_of(name.space) + "/tables/" + percent_encoded(name.name);
  }

  std::optional<MetadataJson> ask_for(const TableName& name, SnapshotScope scope) {
    const auto url = path_of(name) + (scope == SnapshotScope::refs ? "?snapshots=refs" : "");
    const bool wants_keys = options_.s3.access_key_id.empty();
    auto response = wants_keys
                        ? send({.url = url, .headers = {"X-Iceberg-Access-Delegation: vended-credentials"}})
                        : Response{};
    // A catalog that has no keys to give may refuse to be asked.
    if (!wants_keys || response.status == bad_request) response = send({.url = url});
    if (response.status == not_found) return std::nullopt;
    return metadata_in(response, "load " + name.text());
  }

  // False if the listing has no match, or if these credentials cannot have it.
  bool may_be_listed(const std::string& url, const char* member, const auto& matches) {
    for (std::string query;;) {
      const auto response = send({.url = url + query});
      if (!response.is_ok()) return response.status == not_found || response.is_transient_error();
      const json page = answer_in(response, "list its tables");
      if (page.contains(member) && std::ranges::any_of(page.at(member), matches)) return true;
      const json token = page.contains("next-page-token") ? page.at("next-page-token") : json{};
      if (!token.is_string() || token.get<std::string>().empty()) return false;
      query = "?pageToken=" + percent_encoded(token.get<std::string>());
    }
  }

  S3Access access_in(const json& answer, const TableName& name) const {
    Entries offered = settings_;
    merge(offered, answer, "config");
    const auto location = answer.value("/metadata/location"_json_pointer, "") + "/";
    std::map<std::string, const json*> by_prefix;  // So that the longest comes last.
    const json vended = answer.value("storage-credentials", json{});
    for (const auto& entry : vended) by_prefix[entry.at("prefix")] = &entry;
    for (const auto& [prefix, entry] : by_prefix) {
      if (location.starts_with(prefix)) merge(offered, *entry, "config");
    }
    return combined(options_.s3, offered, name);
  }

  static Table table_in(const json& answer, const TableName& name, std::shared_ptr<Storage> storage) {
    if (!answer.contains("metadata"))
      throw Error{Remedy::retry, fmt::format("the catalog's answer lacks the metadata of {}", name.text())};
    auto metadata = read_metadata(answer.at("metadata"), answer.value("metadata-location", name.text()));
    return {.name = name,
            .metadata = std::make_shared<const Metadata>(std::move(metadata)),
            .storage = std::move(storage)};
  }

  Options options_;
  Credentials credentials_;
  Semaphore requests_{parallel_requests};  // The copy's workers and the upkeep ask at the same time.
  Pool<Http> connections_;
  std::mutex root_mutex_;
  std::string root_;
  Entries settings_;
  std::array<std::mutex, 64> commits_;
};

}  // namespace

std::unique_ptr<Catalog> rest_catalog(const Options& options) {
  return case_safe(std::make_unique<RestCatalog>(options));
}

}  // namespace logwake::iceberg
