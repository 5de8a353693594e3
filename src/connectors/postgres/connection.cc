#include "connectors/postgres/connection.h"

#include <array>
#include <ranges>
#include <thread>
#include <utility>

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <poll.h>

#include "base/pool.h"

namespace logwake::postgres {
namespace {

constexpr auto session_settings = std::to_array<std::string_view>({
    "search_path = pg_catalog",
    "standard_conforming_strings = on",
    "TimeZone = 'UTC'",
    "DateStyle = 'ISO, YMD'",
    "IntervalStyle = iso_8601",
    "extra_float_digits = 3",
    "bytea_output = hex",
    "lc_monetary = 'C'",
    "xmloption = content",
    "array_nulls = on",
    "quote_all_identifiers = off",
    "row_security = off",
    "client_min_messages = error",
    "default_transaction_isolation = 'read committed'",
    "statement_timeout = 0",
    "idle_in_transaction_session_timeout = 0",
    "idle_session_timeout = 0",
    "jit = off",
});

// Tells one running server from another behind the same address, whatever the session's settings.
constexpr auto server_start = "extract(epoch FROM pg_catalog.pg_postmaster_start_time())";

// The first version whose `numeric` has infinities, and that can scan a range of a table's blocks.
constexpr int oldest_version = 14;
constexpr int first_with_transaction_timeout = 17;

// The server sends a long COPY in parts of 8 kB, and waking for each costs more than decoding it. So a reader
// that has caught up lets some gather. A Unix socket would only fill up.
constexpr std::size_t bulk_bytes = 256 << 10;
constexpr std::chrono::microseconds bulk_delay{500};

constexpr int huge_message_bytes = 32 << 20;

std::vector<const char*> pointers(std::initializer_list<std::string> parameters) {
  return parameters | std::views::transform([](const auto& text) { return text.c_str(); }) |
         std::ranges::to<std::vector>();
}

bool names_application(PGconn* connection) {
  const Owned<PQconninfoOption, PQconninfoFree> options{PQconninfo(connection)};
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (std::string_view{option->keyword}.ends_with("application_name") && option->val != nullptr)
      return true;
  }
  return false;
}

// libpq tells no SQLSTATE for a sign-in that fails.
bool lacks_connections(PGconn* connection) {
  const std::string_view message = PQerrorMessage(connection);
  return message.contains("too many c") || message.contains("connection slots are reserved");
}

}  // namespace

std::string database_of(const std::string& url) {
  char* message = nullptr;
  const Owned<PQconninfoOption, PQconninfoFree> options{PQconninfoParse(url.c_str(), &message)};
  const Owned<char, PQfreemem> owned_message{message};
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (std::string_view{option->keyword} == "dbname") return option->val == nullptr ? "" : option->val;
  }
  // What libpq quotes after a colon can be the password.
  const std::string_view text = message == nullptr ? "" : message;
  const bool names_option = text.contains("query parameter:") && !url.contains("password=");
  throw Error{
      Remedy::reconfigure,
      "the PostgreSQL URL is not valid: " +
          std::string{text.substr(0, text.find_first_of(names_option ? "\n" : ":\"\n"))},
      "write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded"};
}

Connection::Connection(const Login& login, const ConnectionGroup& group, Protocol protocol, Unasked /*tag*/)
    : watch_{group} {
  const auto password = login.password.read();
  // The URL overrides what comes before it here, and is overridden by what comes after.
  const std::array<const char*, 9> names{"connect_timeout",  "keepalives_idle", "keepalives_interval",
                                         "keepalives_count", "dbname",          "client_encoding",
                                         "replication",      "password",        nullptr};
  const std::array<const char*, 9> values{"10",
                                          "15",
                                          "5",
                                          "3",
                                          login.url.c_str(),
                                          "UTF8",
                                          protocol == Protocol::replication ? "database" : "off",
                                          password ? password->c_str() : nullptr,
                                          nullptr};
  connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK && lacks_connections(connection_.get())) {
    throw TooManyConnections{error_in(nullptr).what(),
                             "raise the CONNECTION LIMIT of the role or the database, or max_connections; or "
                             "lower source.workers"};
  }
  require(PQstatus(connection_.get()) == CONNECTION_OK ? 1 : 0);
  PQsetNoticeProcessor(connection_.get(), [](void* /*argument*/, const char* /*message*/) {}, nullptr);
  watch_.add_socket(PQsocket(connection_.get()));
}

Connection::Connection(const Login& login, const ConnectionGroup& group, Protocol protocol)
    : Connection{login, group, protocol, Unasked{}} {
  const int version = server_version() / 10'000;
  if (version < oldest_version) {
    throw Error{Remedy::intervene,
                fmt::format("the server at {} is PostgreSQL {}", PQhost(connection_.get()), version),
                fmt::format("upgrade it to {} or later", oldest_version)};
  }
  const auto asked = Clock::now();
  const auto process = execute(fmt::format("SELECT pg_catalog.pg_backend_pid(), {}", server_start).c_str());
  round_trip_ = Clock::now() - asked;
  is_pooled_ = reaches_pooler(protocol, process.number<int>());
  watch_backend(login, process.text(0, 1));
  // A transaction has its isolation level before a local default could take effect.
  if (is_pooled_) local_settings_ = "SET LOCAL transaction_isolation = 'read committed';";
  std::vector<std::string_view> settings{std::from_range, session_settings};
  if (version >= first_with_transaction_timeout) settings.emplace_back("transaction_timeout = 0");
  // PgBouncer would leave a name that is given at sign-in to the next client that has none.
  if (!names_application(connection_.get())) settings.emplace_back("application_name = logwake");
  configure(settings);
}

// Behind a pooler, any of the role's long statements in this database may be this connection's.
void Connection::watch_backend(const Login& login, const std::string& server) {
  const auto sessions = is_pooled_ ? "usename = SESSION_USER AND datname = pg_catalog.current_database() AND "
                                     "query_start < pg_catalog.now() - interval '2 s'"
                                   : fmt::format("pid = {}", PQbackendPID(connection_.get()));
  const auto question = fmt::format(R"(
    SELECT {}, pg_catalog.bool_or(state IS NULL), pg_catalog.bool_or(wait_event_type IS DISTINCT FROM 'Client')
    FROM pg_catalog.pg_stat_activity WHERE {})",
                                    server_start, sessions);
  watch_.set_ask([=] {
    const auto answer = Connection{login, {}, Protocol::sql, Unasked{}}.execute(question.c_str());
    if (answer.view(0, 0) != server || answer.flag(0, 1)) return SocketWatch::Answer::unknown;
    return answer.flag(0, 2) ? SocketWatch::Answer::working : SocketWatch::Answer::idle;
  });
}

Result Connection::execute(const char* statements) {
  return checked(watch_.during([&] { return PQexec(connection_.get(), statements); }));
}

// A pooler makes up the process id that it tells its client. Nothing shows in which mode it pools.
bool Connection::reaches_pooler(Protocol protocol, int backend) {
  if (backend == PQbackendPID(connection_.get())) return false;
  if (protocol == Protocol::sql) return true;
  // A pooler that passes a replication connection on lends it to nobody else.
  if (!Result{watch_.during([&] { return PQexec(connection_.get(), "IDENTIFY_SYSTEM"); })}.has_failed())
    return false;
  require(PQstatus(connection_.get()) == CONNECTION_OK ? 1 : 0);
  throw Error{Remedy::intervene, "the source URL leads to a pooler that passes on no replication connection",
              "connect to the server itself, or use --read snapshot"};
}

void Connection::configure(std::span<const std::string_view> settings) {
  std::string statements;
  for (const auto setting : settings)
    statements += fmt::format("SET {}{};", is_pooled_ ? "LOCAL " : "", setting);
  if (is_pooled_) {
    local_settings_ += statements;
  } else if (!statements.empty()) {
    const auto asked = Clock::now();
    run(statements);
    round_trip_ = std::min(round_trip_, Clock::now() - asked);
  }
}

int Connection::backend() {
  return is_pooled_ ? query("SELECT pg_backend_pid()").number<int>() : PQbackendPID(connection_.get());
}

// The settings travel ahead of the statements, as some of them decide how those are parsed.
std::string Connection::apply_local_settings(const std::string& statements) {
  await_results();
  if (!is_pooled_ || !is_idle()) return statements;
  const bool begins = statements.starts_with("BEGIN");
  const std::pair<std::string, std::string> parts = absl::StrSplit(statements, absl::MaxSplits(';', 1));
  execute((local_settings_ + (begins ? parts.first : "BEGIN")).c_str());
  commits_after_results_ = !begins;
  return begins ? parts.second : statements;
}

Result Connection::query(const std::string& sql, std::initializer_list<std::string> parameters) {
  const auto statement = apply_local_settings(sql);
  const auto values = pointers(parameters);
  auto result = checked(watch_.during([&] {
    return PQexecParams(connection_.get(), statement.c_str(), static_cast<int>(values.size()), nullptr,
                        values.data(), nullptr, nullptr, 0);
  }));
  await_results();
  return result;
}

void Connection::query_in_parts(const std::string& sql, std::span<const std::string_view> parameters,
                                const std::function<void(const Result&)>& take) {
  constexpr int rows_at_once = 8;
  const auto statement = apply_local_settings(sql);
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const auto parameter : parameters) {
    values.push_back(parameter.data());
    lengths.push_back(static_cast<int>(parameter.size()));
  }
  const std::vector<int> formats(values.size(), 1);
  require(watch_.during([&] {
    return PQsendQueryParams(connection_.get(), statement.c_str(), static_cast<int>(values.size()), nullptr,
                             values.data(), lengths.data(), formats.data(), 1);
  }));
  require(PQsetChunkedRowsMode(connection_.get(), rows_at_once));
  while (auto* fetched = next_result()) take(checked(fetched));
  await_results();
}

Result Connection::prepared(const std::string& sql, std::initializer_list<std::string> parameters) {
  return query(Statement{sql, parameters});
}

std::vector<Result> Connection::query_all(std::span<const Statement> statements) {
  await_results();
  if (statements.empty()) return {};
  send_all(statements);
  auto [results, error] = receive_all();
  if (error) throw ServerError{*error};
  return std::move(results);
}

void Connection::send_all(std::span<const Statement> statements) {
  // Behind a pooler a BEGIN goes ahead with the settings, and an empty statement keeps its place.
  std::vector<Statement> rest;
  if (queue_.is_empty() && apply_local_settings(statements.front().sql).empty()) {
    rest.assign_range(statements);
    rest.front().sql.clear();
    statements = rest;
  }
  require(watch_.during([&] { return queue_.send(connection_.get(), statements, !is_pooled_); }) ? 1 : 0);
}

Answers Connection::receive_all() {
  Answers answers{.results = watch_.during([&] { return queue_.receive(connection_.get()); })};
  if (answers.results.back().has_failed()) {
    answers.error = error_in(answers.results.back().get());
    answers.results.pop_back();
  } else if (queue_.is_empty()) {
    finish_request();
  }
  return answers;
}

void Connection::discard_answers() {
  while (!queue_.is_empty()) watch_.during([&] { return queue_.receive(connection_.get()); });
}

Result Connection::checked(PGresult* result) const {
  Result owned{result};
  if (owned.has_failed()) throw error_in(result);
  return owned;
}

ServerError Connection::error_in(const PGresult* result) const {
  const ServerError error{connection_.get(), result, watch_.was_cut()};
  return expects_rows_ ? error.without_values() : error;
}

void Connection::run(const std::string& statements) {
  start(statements);
  await_results();
}

void Connection::start(const std::string& statements) {
  const auto rest = apply_local_settings(statements);
  if (!rest.empty()) require(watch_.during([&] { return PQsendQuery(connection_.get(), rest.c_str()); }));
}

void Connection::start_copy(const std::string& statements, const std::function<void(const Send&)>& produce) {
  run(statements);
  produce([&](std::string_view data) {
    require(watch_.during(
        [&] { return PQputCopyData(connection_.get(), data.data(), static_cast<int>(data.size())); }));
  });
  require(watch_.during([&] { return PQputCopyEnd(connection_.get(), nullptr); }));
}

void Connection::await_results() {
  std::optional<ServerError> error;
  while (!queue_.is_empty()) {
    if (auto later = receive_all().error; !error) error = std::move(later);
  }
  if (error) throw ServerError{*error};
  for (Result result{next_result()}; result.get() != nullptr; result = Result{next_result()}) {
    if (result.has_failed()) {
      if (!error) error = error_in(result.get());
      if (PQstatus(connection_.get()) == CONNECTION_BAD) break;
    } else if (const auto status = PQresultStatus(result.get());
               status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
      return;
    }
  }
  if (error) throw ServerError{*error};
  finish_request();
}

void Connection::finish_request() {
  if (is_idle()) expects_rows_ = false;
  if (std::exchange(commits_after_results_, false) && !is_idle()) execute("COMMIT");
}

bool Connection::copy_out(const std::string& statement, const std::function<bool(std::string_view)>& take) {
  run(statement);
  for (std::size_t bytes = 0;;) {
    int size = read_waiting_message();
    if (size == 0) {
      if (bytes > bulk_bytes && is_over_tcp()) std::this_thread::sleep_for(bulk_delay);
      size = watch_.during([&] { return read_message(true); });
    }
    if (size < 0) return true;
    bytes += static_cast<std::size_t>(size);
    if (!take({message_.get(), static_cast<std::size_t>(size)})) return false;
  }
}

std::optional<std::string_view> Connection::receive() {
  const int size = read_waiting_message();
  if (size < 0) throw Error{Remedy::retry, "PostgreSQL ended the replication stream"};
  if (size == 0) return std::nullopt;
  watch_.end_wait();
  return std::string_view{message_.get(), static_cast<std::size_t>(size)};
}

void Connection::await_data(std::chrono::milliseconds wait) const {
  pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN};
  poll(&socket, 1, static_cast<int>(std::max(wait.count(), 0L)));
}

void Connection::send(std::string_view message) {
  require(PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())));
  require(watch_.during([&] { return PQflush(connection_.get()); }) == 0 ? 1 : 0);
}

// The message's size; 0 if none has come yet, and -1 once the server has finished.
int Connection::read_message(bool waits) {
  const int size = PQgetCopyData(connection_.get(), std::out_ptr(message_), waits ? 0 : 1);
  require(size < -1 ? 0 : 1);
  if (size < 0) await_results();
  if (size > huge_message_bytes) has_read_huge_message_ = true;
  return size;
}

int Connection::read_waiting_message() {
  if (const int size = read_message(false); size != 0) return size;
  require(PQconsumeInput(connection_.get()));
  return read_message(false);
}

void Connection::require(int status) const {
  if (status != 1) throw error_in(nullptr);
}

std::string instance_of(Connection& connection) {
  return connection
      .query("SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || current_database()")
      .text();
}

}  // namespace logwake::postgres
