#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <libpq-fe.h>

#include "base/owned_handle.h"
#include "connectors/kit/password.h"
#include "connectors/kit/socket_watch.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/statement_queue.h"

namespace logwake::postgres {

// Empty if the URL names no database. Throws if libpq cannot parse it.
std::string database_of(const std::string& url);

enum class Protocol : std::uint8_t { sql, replication };

// The results of statements up to the first that failed, and that one's error.
struct Answers {
  std::vector<Result> results;
  std::optional<ServerError> error;
};

// A session whose settings do not depend on the server's or the role's.
//
// A pooler may lend the server's session to another client between any two transactions. Behind one, every
// call therefore runs in a transaction that starts with the settings as SET LOCAL, and nothing is prepared.
// Callers must leave nothing else in such a session: no plain SET, session lock or temporary object.
class Connection {
 public:
  using Send = std::function<void(std::string_view)>;

  Connection(const Login& login, const ConnectionGroup& group, Protocol protocol = Protocol::sql);

  // Each setting is written "name = value", and holds from the next transaction on.
  void configure(std::span<const std::string_view> settings);
  void configure(std::string_view setting) { configure(std::span{&setting, 1}); }
  bool is_pooled() const { return is_pooled_; }

  // The rest of the open transaction works on rows, whose values its errors must not quote.
  void expect_rows() { expects_rows_ = true; }

  Result query(const std::string& sql, std::initializer_list<std::string> parameters = {});
  Result query(const Statement& statement) { return std::move(query_all({&statement, 1}).front()); }
  bool finds_rows(const std::string& sql, std::initializer_list<std::string> parameters = {}) {
    return query(sql, parameters).size() > 0;
  }

  // Hands over the result a few rows at a time. Parameters and rows are both binary.
  void query_in_parts(const std::string& sql, std::span<const std::string_view> parameters,
                      const std::function<void(const Result&)>& take);

  // For a query that every transaction makes: the server plans it once.
  Result prepared(const std::string& sql, std::initializer_list<std::string> parameters);

  // Runs the statements in one round trip, and in one transaction unless they say otherwise.
  std::vector<Result> query_all(std::span<const Statement> statements);

  // `query_all` in two halves. Several sets can be under way, and are answered in order.
  void send_all(std::span<const Statement> statements);
  Answers receive_all();
  void discard_answers();

  // A transaction that is to stay open has BEGIN as its first word.
  void run(const std::string& statements);

  // These two return before the server has finished, so that the caller can prepare what comes next.
  // An error comes out of `await_results`, which every call starts with.
  void start(const std::string& statements);
  void start_copy(const std::string& statements, const std::function<void(const Send&)>& produce);

  // Waits until the server has finished, or has begun a COPY or replication.
  void await_results();

  // Hands over each message. False, with the connection of no more use, once `take` has returned false.
  bool copy_out(const std::string& statement, const std::function<bool(std::string_view)>& take);

  // Frees the last message early, as it can be very large.
  void drop_message() { message_.reset(); }

  // These three are for replication. A message is valid until the next, and `receive` does not wait for one.
  std::optional<std::string_view> receive();
  void await_data(std::chrono::milliseconds wait) const;
  void send(std::string_view message);

  // For a message that the server answers: if `receive` then stays empty for long, the connection is cut.
  void expect_message() { watch_.begin_wait(); }
  void expect_no_message() { watch_.end_wait(); }

  // Ends the session, from any thread.
  void cut() { watch_.cut(); }

  // The server's process. Behind a pooler, it is only that of the open transaction.
  int backend();

  // The shortest that it saw while it was set up.
  std::chrono::nanoseconds round_trip() const { return round_trip_; }

  bool is_over_tcp() const { return *PQhostaddr(connection_.get()) != 0; }
  int server_version() const { return PQserverVersion(connection_.get()); }
  bool is_idle() const { return PQtransactionStatus(connection_.get()) == PQTRANS_IDLE && !watch_.was_cut(); }
  // libpq's buffer stays as large as the largest message.
  bool reusable() const { return is_idle() && !has_read_huge_message_; }

 private:
  struct Unasked {};  // For the connection that asks about another one, and is not asked about itself.
  Connection(const Login& login, const ConnectionGroup& group, Protocol protocol, Unasked /*tag*/);

  void watch_backend(const Login& login, const std::string& server);
  bool reaches_pooler(Protocol protocol, int backend);
  Result execute(const char* statements);
  PGresult* next_result() {
    return watch_.during([&] { return PQgetResult(connection_.get()); });
  }
  // Behind a pooler, opens a transaction if none is open. Returns what is left to send of `statements`.
  std::string apply_local_settings(const std::string& statements);
  void finish_request();
  int read_message(bool waits);
  int read_waiting_message();
  void require(int status) const;
  Result checked(PGresult* result) const;
  ServerError error_in(const PGresult* result) const;

  SocketWatch watch_;
  Owned<PGconn, PQfinish> connection_;
  Owned<char, PQfreemem> message_;
  StatementQueue queue_;
  std::chrono::nanoseconds round_trip_{};
  bool is_pooled_ = false;
  bool expects_rows_ = false;
  bool has_read_huge_message_ = false;
  std::string local_settings_;
  bool commits_after_results_ = false;  // The open transaction is there only to hold the local settings.
};

// Equal for two connections only if they reach one database of one running server.
std::string instance_of(Connection& connection);

}  // namespace logwake::postgres
