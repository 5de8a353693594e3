#include "connectors/iceberg/storage/s3.h"

#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <sstream>

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <arrow/filesystem/s3fs.h>
#include <aws/core/client/RetryStrategy.h>
#include <aws/core/utils/HashingUtils.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <fmt/format.h>

#include "base/ca_certificates.h"
#include "base/error.h"
#include "connectors/iceberg/data/arrow_memory.h"

namespace logwake::iceberg {
namespace {

using Aws::Utils::HashingUtils;

constexpr int s3_attempts = 3;
constexpr auto directory_bucket_suffix = "--x-s3";  // Such a bucket takes no MD5.

std::string endpoint_of(const S3Access& access) {
  if (!access.endpoint.empty()) return access.endpoint;
  for (const char* variable : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}) {
    if (const char* endpoint = secure_getenv(variable)) return endpoint;
  }
  return {};
}

// Beside a folder, AWS's library still loads libcurl's own file, and fails if there is none. Any certificate
// from the folder keeps it from that.
std::string file_of(const CaCertificates& trusted) {
  if (!trusted.file.empty()) return trusted.file;
  for (const std::string_view folder : absl::StrSplit(trusted.folder, ':')) {
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator{folder, unreadable}) {
      if (entry.path().extension() == ".0" && entry.exists()) return entry.path();
    }
  }
  return {};
}

arrow::fs::S3Options options_for(const S3Access& access) {
  using arrow::fs::S3Options;
  auto options =
      access.access_key_id.empty()
          ? S3Options::Defaults()
          : S3Options::FromAccessKey(access.access_key_id, access.secret_access_key, access.session_token);
  options.region = access.region;
  options.endpoint_override = endpoint_of(access);
  if (const auto end = options.endpoint_override.find("://"); end != std::string::npos) {
    options.scheme = options.endpoint_override.substr(0, end);
    options.endpoint_override.erase(0, end + 3);
  }
  options.force_virtual_addressing = access.path_style == false;
  options.tls_ca_file_path = file_of(default_ca_certificates());
  options.tls_ca_dir_path = default_ca_certificates().folder;
  options.connect_timeout = 5;
  options.request_timeout = 6;  // Of silence, for each of the attempts.
  options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsStandardRetryStrategy(s3_attempts);
  return options;
}

std::shared_ptr<arrow::fs::S3FileSystem> file_system(const arrow::fs::S3Options& options) {
  auto system = arrow::fs::S3FileSystem::Make(options, arrow::io::IOContext{arrow_pool()});
  if (!system.ok()) throw Error{Remedy::reconfigure, system.status().message(), "correct sink.s3"};
  return *system;
}

S3Client make_client(const S3Access& access) {
  auto options = options_for(access);
  const auto files = file_system(options);
  options.region = files->region();
  S3Client client{.files = files, .objects = {options, access.encryption}};
  if (access.encryption && access.encryption->type == Encryption::Type::customer_key) {
    options.sse_customer_key = access.encryption->key;
    client.files_with_customer_key = file_system(options);
  }
  return client;
}

Aws::S3::S3ClientConfiguration configuration_for(const arrow::fs::S3Options& options) {
  Aws::S3::S3ClientConfiguration configuration{Aws::Client::ClientConfigurationInitValues{true}};
  if (!options.region.empty()) configuration.region = options.region;
  configuration.scheme = options.scheme == "http" ? Aws::Http::Scheme::HTTP : Aws::Http::Scheme::HTTPS;
  configuration.endpointOverride = options.endpoint_override;
  configuration.useVirtualAddressing = options.endpoint_override.empty() || options.force_virtual_addressing;
  configuration.caFile = options.tls_ca_file_path;
  configuration.caPath = options.tls_ca_dir_path;
  configuration.connectTimeoutMs = static_cast<long>(options.connect_timeout * 1000);
  configuration.requestTimeoutMs = static_cast<long>(options.request_timeout * 1000);
  configuration.retryStrategy = std::make_shared<Aws::Client::StandardRetryStrategy>(s3_attempts);
  configuration.maxConnections = ObjectClient::most_connections;
  configuration.disableExpectHeader = true;  // It costs a round trip.
  // Not every store knows the checksums that the library would add, so `put` sends an MD5.
  configuration.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  return configuration;
}

void add_customer_key(const std::string& key, auto& request) {
  request.SetSSECustomerAlgorithm("AES256");
  request.SetSSECustomerKey(absl::Base64Escape(key));
  request.SetSSECustomerKeyMD5(HashingUtils::Base64Encode(HashingUtils::CalculateMD5(key)));
}

void ask_for(const Encryption& encryption, Aws::S3::Model::PutObjectRequest& request) {
  using Aws::S3::Model::ServerSideEncryption;
  using enum Encryption::Type;
  if (encryption.type == customer_key) {
    add_customer_key(encryption.key, request);
  } else if (encryption.type == s3_key) {
    request.SetServerSideEncryption(ServerSideEncryption::AES256);
  } else {
    request.SetServerSideEncryption(encryption.type == kms_key ? ServerSideEncryption::aws_kms
                                                               : ServerSideEncryption::aws_kms_dsse);
    if (!encryption.key.empty()) request.SetSSEKMSKeyId(encryption.key);
  }
}

std::pair<std::string, std::string> bucket_and_key(const std::string& path) {
  return absl::StrSplit(path, absl::MaxSplits('/', 1));
}

template <typename ObjectRequest>
ObjectRequest request_for(const std::string& path) {
  const auto [bucket, key] = bucket_and_key(path);
  ObjectRequest request;
  request.SetBucket(bucket);
  request.SetKey(key);
  return request;
}

bool is_not_found(const auto& outcome) {
  return !outcome.IsSuccess() &&
         outcome.GetError().GetResponseCode() == Aws::Http::HttpResponseCode::NOT_FOUND;
}

void require_success(const auto& outcome, std::string_view action, const std::string& path, bool encrypts) {
  if (outcome.IsSuccess()) return;
  throw Error{Remedy::retry,
              fmt::format("cannot {} s3://{}: {} {}", action, path, outcome.GetError().GetExceptionName(),
                          outcome.GetError().GetMessage()),
              fmt::format("check the bucket, sink.s3 and the rights of its keys{}",
                          encrypts ? ", also to the catalog's s3.sse.key" : "")};
}

}  // namespace

ObjectClient::ObjectClient(const arrow::fs::S3Options& options, std::optional<Encryption> encryption)
    : client_{std::make_shared<Aws::S3::S3Client>(options.credentials_provider, nullptr,
                                                  configuration_for(options))},
      encryption_{std::move(encryption)} {}

std::optional<std::string> ObjectClient::get(const std::string& path, const std::string& range) const {
  auto plain = request_for<Aws::S3::Model::GetObjectRequest>(path);
  if (!range.empty()) plain.SetRange(range);
  auto request = plain;
  const bool has_key = encryption_ && encryption_->type == Encryption::Type::customer_key;
  if (has_key) add_customer_key(encryption_->key, request);
  auto outcome = client_->GetObject(request);
  // S3 refuses a key for a file that was written before the table had one.
  if (has_key && !outcome.IsSuccess()) {
    if (auto without = client_->GetObject(plain); without.IsSuccess()) outcome = std::move(without);
  }
  if (is_not_found(outcome)) return std::nullopt;
  require_success(outcome, "read", path, encryption_.has_value());
  std::ostringstream bytes;
  bytes << outcome.GetResult().GetBody().rdbuf();
  return std::move(bytes).str();
}

void ObjectClient::put(const std::string& path, const std::shared_ptr<std::iostream>& body) const {
  auto request = request_for<Aws::S3::Model::PutObjectRequest>(path);
  request.SetContentType("application/octet-stream");
  if (!request.GetBucket().ends_with(directory_bucket_suffix))
    request.SetContentMD5(HashingUtils::Base64Encode(HashingUtils::CalculateMD5(*body)));
  request.SetBody(body);
  if (encryption_) ask_for(*encryption_, request);
  require_success(client_->PutObject(request), "write", path, encryption_.has_value());
}

void ObjectClient::remove(const std::string& path) const {
  const auto outcome = client_->DeleteObject(request_for<Aws::S3::Model::DeleteObjectRequest>(path));
  // S3 deletes a missing object without a word, but Google Cloud Storage does not.
  if (!is_not_found(outcome)) require_success(outcome, "delete", path, false);
}

std::vector<std::string> ObjectClient::list(const std::string& folder) const {
  const auto path = folder.ends_with('/') ? folder : folder + '/';
  const auto [bucket, prefix] = bucket_and_key(path);
  Aws::S3::Model::ListObjectsV2Request request;
  request.WithBucket(bucket).WithPrefix(prefix).SetDelimiter("/");
  std::vector<std::string> names;
  for (bool has_more = true; has_more;) {
    const auto outcome = client_->ListObjectsV2(request);
    if (is_not_found(outcome)) break;
    require_success(outcome, "list", folder, false);
    for (const auto& object : outcome.GetResult().GetContents()) {
      // Some tools mark a folder with an object of its name.
      if (object.GetKey() != prefix) names.push_back(object.GetKey().substr(prefix.size()));
    }
    request.SetContinuationToken(outcome.GetResult().GetNextContinuationToken());
    has_more = outcome.GetResult().GetIsTruncated();
  }
  return names;
}

std::shared_ptr<const S3Client> s3_client(const S3Access& access) {
  static std::mutex mutex;
  static std::map<S3Access, std::weak_ptr<const S3Client>> clients;
  must(arrow::fs::EnsureS3Initialized());
  const std::scoped_lock lock{mutex};
  if (auto client = clients[access].lock()) return client;
  std::erase_if(clients, [](const auto& entry) { return entry.second.expired(); });
  auto client = std::make_shared<const S3Client>(make_client(access));
  clients[access] = client;
  return client;
}

S3Access with_keys(S3Access access) {
  if (!access.access_key_id.empty()) return access;
  must(arrow::fs::EnsureS3Initialized());
  static const auto chain = arrow::fs::S3Options::Defaults();  // Caches and renews the keys.
  access.access_key_id = chain.GetAccessKey();
  access.secret_access_key = chain.GetSecretKey();
  access.session_token = chain.GetSessionToken();
  return access;
}

}  // namespace logwake::iceberg
