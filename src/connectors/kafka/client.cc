#include "connectors/kafka/client.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/ca_certificates.h"

namespace logwake::kafka {
namespace {

using Configuration = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Reason = std::array<char, 512>;

// Exactly-once delivery depends on these properties, so the user may not set them.
constexpr auto reserved_properties = std::to_array<std::string_view>(
    {"acks", "request.required.acks", "enable.idempotence", "transactional.id", "partitioner",
     "isolation.level", "auto.offset.reset", "enable.auto.commit", "auto.commit.enable",
     "enable.partition.eof", "bootstrap.servers", "metadata.broker.list", "delivery.report.only.error",
     "partition.assignment.strategy", "group.protocol", "allow.auto.create.topics", "test.mock.num.brokers"});

void set_property(rd_kafka_conf_t* configuration, const std::string& name, const std::string& value) {
  Reason reason{};
  if (rd_kafka_conf_set(configuration, name.c_str(), value.c_str(), reason.data(), reason.size()) ==
      RD_KAFKA_CONF_OK)
    return;
  throw Error{Remedy::reconfigure, reason.data(),
              "use a property of librdkafka; some differ from the Java client's"};
}

// Empty where trying again may help.
std::string fix_for(rd_kafka_resp_err_t code, const std::string& side) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
      return "raise the topic's max.message.bytes, or the brokers' message.max.bytes; if that is under 1 "
             "MB, set batch.size below it in sink.properties; or leave the large column out with exclude:";
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE: return "raise the topic's segment.bytes";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      return "a table with no key needs a topic whose cleanup.policy is delete; otherwise see the broker's "
             "log";
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
      return "correct this machine's clock, or raise the topic's message.timestamp.after.max.ms";
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return "set transaction.timeout.ms in sink.properties to the brokers' transaction.max.timeout.ms";
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
      return "set session.timeout.ms in source.properties within the brokers' group.min.session.timeout.ms "
             "and group.max.session.timeout.ms";
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return fmt::format("give the {}'s principal the ACLs that the manual's page on Kafka lists", side);
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION: return "give the table another name with as:";
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION: return "create the topic yourself, as the cluster wants it";
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION: return "use Kafka 2.8 or later";
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
      return "see whether another consumer can read the topic, and the broker's log";
    default: return {};
  }
}

}  // namespace

int milliseconds(std::chrono::milliseconds time) { return static_cast<int>(std::max(time.count(), 0L)); }

void require_settable(const std::string& name, const std::string& value) {
  std::string_view plain = name;
  if (plain.starts_with("topic.")) plain.remove_prefix(plain.find('.') + 1);
  if (std::ranges::contains(reserved_properties, plain))
    throw Error{Remedy::reconfigure, fmt::format("Logwake sets the property '{}' itself", name), "remove it"};
  set_property(Configuration{rd_kafka_conf_new()}.get(), name, value);
}

std::size_t partition_for(const Message& message, std::size_t partitions) {
  if (!message.key) return 0;
  return static_cast<std::size_t>(
      rd_kafka_msg_partitioner_murmur2(nullptr, message.key->begin(), message.key->size(),
                                       static_cast<std::int32_t>(partitions), nullptr, nullptr));
}

Client::Client(rd_kafka_type_t type, const Options& options, const Properties& defaults,
               const std::function<void(rd_kafka_conf_t*)>& add_callbacks)
    : options_{options} {
  const Properties common{{"bootstrap.servers", options.brokers},
                          {"client.id", "logwake"},
                          {"enable.metrics.push", "false"},
                          {"allow.auto.create.topics", "false"},
                          {"socket.keepalive.enable", "true"},
                          {"reconnect.backoff.max.ms", "1000"},
                          {"retry.backoff.ms", "20"},
                          {"topic.metadata.refresh.fast.interval.ms", "20"}};
  Configuration configuration{rd_kafka_conf_new()};
  // OIDC tokens are fetched with libcurl, which does not ask OpenSSL whom to trust.
  if (options.properties.contains("sasl.oauthbearer.token.endpoint.url") &&
      !options.properties.contains("https.ca.pem")) {
    const auto& [file, folder] = default_ca_certificates();
    set_property(configuration.get(), "https.ca.location", file.empty() ? folder : file);
  }
  for (const auto* properties : {&common, &defaults, &options.properties}) {
    for (const auto& [name, value] : *properties) set_property(configuration.get(), name, value);
  }
  if (const auto password = options.password.read())
    set_property(configuration.get(), "sasl.password", *password);
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_error_cb(configuration.get(), on_error);
  rd_kafka_conf_set_log_cb(configuration.get(), nullptr);
  if (add_callbacks) add_callbacks(configuration.get());
  Reason reason{};
  handle_.reset(rd_kafka_new(type, configuration.get(), reason.data(), reason.size()));
  if (!handle_)
    throw Error{Remedy::reconfigure, reason.data(), fmt::format("correct {}.properties", options_.side)};
  std::ignore = configuration.release();  // NOLINT(bugprone-unused-return-value): the handle has it now.
}

bool Client::warm_up(rd_kafka_topic_t* topic) const {
  constexpr int timeout_ms = 500;
  const rd_kafka_metadata_t* answer = nullptr;
  if (rd_kafka_metadata(get(), 0, topic, &answer, timeout_ms) != RD_KAFKA_RESP_ERR_NO_ERROR) return false;
  rd_kafka_metadata_destroy(answer);
  return true;
}

void Client::renew_password() const {
  if (const auto password = options_.password.read())
    check("set the password",
          KafkaError{rd_kafka_sasl_set_credentials(get(), options_.properties.at("sasl.username").c_str(),
                                                   password->c_str())});
}

TopicHandle Client::topic(const std::string& name) const {
  TopicHandle topic{rd_kafka_topic_new(get(), name.c_str(), nullptr)};
  if (!topic)
    throw Error{Remedy::reconfigure,
                fmt::format("the topic {} cannot be used: {}", name, rd_kafka_err2str(rd_kafka_last_error())),
                fmt::format("correct {}.properties", options_.side)};
  return topic;
}

void Client::on_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) {
  auto& client = *static_cast<Client*>(self);
  const std::scoped_lock lock{client.mutex_};
  code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ? void(++client.outages_)
                                              : void(client.connection_fault_ = reason);
}

Error Client::failure(std::string_view action, rd_kafka_resp_err_t code, std::string_view detail) const {
  const std::scoped_lock lock{mutex_};
  const bool is_silence = code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT;
  if (is_silence && !connection_fault_.empty()) detail = connection_fault_;
  const auto cause = fmt::format("Kafka at {}: could not {}: {}", options_.brokers, action,
                                 detail.empty() ? rd_kafka_err2str(code) : detail);
  if (auto fix = fix_for(code, options_.side); !fix.empty())
    return {Remedy::intervene, cause, std::move(fix)};
  return {
      Remedy::retry, cause,
      fmt::format("check that the brokers are up and advertise addresses that reach them, and the security "
                  "settings in {}.properties",
                  options_.side)};
}

void Client::check(std::string_view action, rd_kafka_resp_err_t code) const {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw failure(action, code);
}

void Client::check(std::string_view action, const rd_kafka_error_t* error) const {
  if (rd_kafka_error_code(error) != RD_KAFKA_RESP_ERR_NO_ERROR)
    throw failure(action, rd_kafka_error_code(error), rd_kafka_error_string(error));
}

}  // namespace logwake::kafka
