#include "connectors/mongodb/client.h"

#include <array>
#include <cstdlib>

#include <fmt/format.h>

#include "connectors/mongodb/errors.h"

namespace logwake::mongodb {
namespace {

void start_driver() {
  static std::once_flag once;
  std::call_once(once, [] {
    // Its counters would leave a file in /dev/shm for each run.
    setenv("MONGOC_DISABLE_SHM", "1", 1);  // NOLINT(concurrency-mt-unsafe): no worker has started yet.
    mongoc_init();
    // Its messages repeat what errors say, and can quote a password.
    mongoc_log_set_handler(nullptr, nullptr);
  });
}

}  // namespace

Url::Url(const std::string& text) {
  start_driver();
  bson_error_t error;
  uri_.reset(mongoc_uri_new_with_error(text.c_str(), &error));
  if (!uri_) {
    // What the driver quotes can be the password.
    const std::string_view message = error.message;
    const auto end = message.starts_with("Password") || message.starts_with("Username") ? message.find('"')
                                                                                        : message.size();
    throw Error{Remedy::reconfigure, fmt::format("the MongoDB URL is not valid: {}", message.substr(0, end)),
                "write it as mongodb://USER:PASSWORD@HOST:PORT/DATABASE?replicaSet=NAME"};
  }
  // The URL's own options win. A failover is met by connecting anew, so there is no need to poll for one.
  constexpr auto defaults =
      std::to_array<std::pair<const char*, int>>({{MONGOC_URI_CONNECTTIMEOUTMS, 5'000},
                                                  {MONGOC_URI_SOCKETTIMEOUTMS, 60'000},
                                                  {MONGOC_URI_HEARTBEATFREQUENCYMS, 600'000}});
  for (const auto& [option, value] : defaults) {
    if (!mongoc_uri_has_option(uri_.get(), option)) mongoc_uri_set_option_as_int32(uri_.get(), option, value);
  }
  if (mongoc_uri_get_appname(uri_.get()) == nullptr) mongoc_uri_set_appname(uri_.get(), "logwake");
}

std::string Url::database() const {
  const char* name = mongoc_uri_get_database(uri_.get());
  return name == nullptr ? "" : name;
}

std::chrono::milliseconds Url::socket_timeout() const {
  return std::chrono::milliseconds{mongoc_uri_get_option_as_int32(uri_.get(), MONGOC_URI_SOCKETTIMEOUTMS, 0)};
}

void Url::set_socket_timeout(std::chrono::milliseconds timeout) {
  mongoc_uri_set_option_as_int32(uri_.get(), MONGOC_URI_SOCKETTIMEOUTMS,
                                 static_cast<std::int32_t>(timeout.count()));
}

void Gossip::hear(bson::Document reply) {
  const auto signed_time = reply.child("$clusterTime");
  const auto time = signed_time.find("clusterTime").transform(&bson::Element::timestamp).value_or(0);
  const std::scoped_lock lock{mutex_};
  if (time <= time_) return;
  time_ = time;
  signed_time_ = bson::Builder{signed_time};
}

void Gossip::tell(mongoc_client_session_t* session) {
  const std::scoped_lock lock{mutex_};
  if (time_ != 0) mongoc_client_session_advance_cluster_time(session, signed_time_.get());
}

Connection::Connection(const Url& url, Gossip& gossip) : gossip_{&gossip} {
  bson_error_t error;
  client_.reset(mongoc_client_new_from_uri_with_error(url.get(), &error));
  if (!client_) throw CommandError{error, {}};
  mongoc_client_set_error_api(client_.get(), MONGOC_ERROR_API_VERSION_2);
  select(Member::primary);

  // Every read states for itself what it has to include.
  const Owned<mongoc_session_opt_t, mongoc_session_opts_destroy> options{mongoc_session_opts_new()};
  mongoc_session_opts_set_causal_consistency(options.get(), false);
  session_.reset(mongoc_client_start_session(client_.get(), options.get(), &error));
  if (!session_) throw CommandError{error, {}};
}

std::uint32_t Connection::select(Member member) {
  bson_error_t error;
  const auto* preference = member == Member::primary ? nullptr : mongoc_client_get_read_prefs(client_.get());
  const Owned<mongoc_server_description_t, mongoc_server_description_destroy> server{
      mongoc_client_select_server(client_.get(), false, preference, &error)};
  if (!server) throw CommandError{error, {}};
  return mongoc_server_description_id(server.get());
}

Reply Connection::run(std::uint32_t server, const std::string& database, const bson::Builder& command) {
  bson_error_t error;
  const bson::Builder options{"serverId", static_cast<std::int32_t>(server)};
  mongoc_client_session_append(session_.get(), options.get(), &error);
  gossip_->tell(session_.get());
  Reply reply;
  if (!mongoc_client_command_with_opts(client_.get(), database.c_str(), command.get(),
                                       mongoc_client_get_read_prefs(client_.get()), options.get(),
                                       reply.get(), &error)) {
    broken_ = error.domain != MONGOC_ERROR_SERVER;
    throw CommandError{error, reply.view()};
  }
  gossip_->hear(reply.view());
  return reply;
}

Client::Client(Url url)
    : url_{std::move(url)},
      database_{url_.database()},
      pool_{[this] { return std::make_unique<Connection>(url_, gossip_); }} {}

std::string Client::first_host() const {
  const auto* host = mongoc_uri_get_hosts(url_.get());
  return host == nullptr ? mongoc_uri_get_srv_hostname(url_.get()) : host->host_and_port;
}

Reply Client::run(const std::string& database, const bson::Builder& command) {
  const auto lease = connection();
  return lease->run(lease->select(Member::primary), database, command);
}

}  // namespace logwake::mongodb
