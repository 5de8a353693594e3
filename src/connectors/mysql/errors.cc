#include "connectors/mysql/errors.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/pool.h"

namespace logwake::mysql {
namespace {

constexpr auto transient_codes = std::to_array<unsigned>({
    1053,  // Shutdown in progress
    1152,
    1158,
    1159,
    1160,
    1161,  // The connection broke
    1226,  // This account has used up a resource
    1205,
    1213,  // Lock wait timeout, deadlock
    1317,
    1927,
    3169,
    4031,  // Killed
    1412,  // The table is newer than the snapshot
    1684,  // Skipped during concurrent DDL
    3032,  // The server has gone offline
    4052,  // Another replica took the same server id
});

// Their messages quote a value, as when a view or a generated column fails on a row.
constexpr auto value_codes = std::to_array<unsigned>({
    1062,  // Duplicate entry
    1292,  // Truncated or incorrect value
    1300,  // Invalid character string
    1366,  // Incorrect value for a column
    1367,  // Illegal value
    1411,  // Incorrect value for a function
    1525,  // Incorrect value
    1644,  // Raised by a stored function
    1690,  // Out of range
    1918,  // MariaDB: illegal value in a conversion
    1977,  // MariaDB: cannot convert a character
    3140,  // Invalid JSON text
    3141,  // Invalid JSON text in an argument
    3854,  // Cannot convert a string
});

constexpr auto connection_limit_codes = std::to_array<unsigned>({1040, 1203, 1226});
constexpr unsigned host_blocked = 1129;
constexpr unsigned password_expired = 1820;
constexpr unsigned offline_mode = 3032;
constexpr unsigned insecure_transport = 3159;

Error classified(unsigned number, std::string_view message) {
  if (number == code::tls_failure)
    return {Remedy::retry, fmt::format("cannot reach MySQL: {}", message),
            "check ssl-mode and ssl-ca in the source URL"};
  if (number >= 2000 && number < 3000)
    return {Remedy::retry, fmt::format("cannot reach MySQL: {}", message),
            "check that it is running, and the host and port in the source URL"};
  if (std::ranges::contains(value_codes, number))
    return {Remedy::intervene, fmt::format("MySQL cannot compute or convert a value (code {})", number),
            "select the table's rows there to see which, and correct it; or leave that column out"};
  const auto cause = fmt::format("MySQL answered: {} (code {})", message, number);
  if (number == code::binlog_unreadable)
    return {Remedy::resync, "the binlog does not continue from the stored position. " + cause};
  if (number == code::sign_in_denied || number == code::database_denied || number == code::no_such_database)
    return {Remedy::intervene, cause,
            "check the user, the password and the database in the source URL, and the user's grants"};
  if (number == password_expired)
    return {Remedy::retry, cause,
            "the account's password has expired: set a new one with ALTER USER, and give Logwake that one"};
  if (std::ranges::contains(transient_codes, number))
    return {Remedy::retry, cause, "try again once the server is healthy"};
  return {Remedy::intervene, cause, "run 'logwake check', and see the server's log"};
}

}  // namespace

ServerError::ServerError(unsigned code, std::string_view message)
    : Error{classified(code, message)}, code_{code} {}

bool ServerError::is_access_denied() const {
  return std::ranges::contains(
      std::array{code::database_denied, code::sign_in_denied, code::table_denied, code::privilege_needed},
      code_);
}

bool ServerError::is_not_found() const {
  return std::ranges::contains(std::array{code::no_such_database, code::no_such_column, code::no_such_table},
                               code_);
}

void fail_to_sign_in(unsigned code, std::string_view message) {
  const ServerError error{code, message};
  if (std::ranges::contains(connection_limit_codes, code)) {
    throw TooManyConnections{
        error.what(),
        "raise the account's MAX_USER_CONNECTIONS or the server's max_connections, or lower source.workers"};
  }
  std::string fix = error.is_transient() ? error.fix()
                                         : "check the user, the password and the host in the source URL, and "
                                           "that the account is neither locked nor expired";
  if (code == host_blocked) fix = "TRUNCATE performance_schema.host_cache, or in MariaDB FLUSH HOSTS";
  if (code == offline_mode) fix = "SET GLOBAL offline_mode = OFF";
  if (code == insecure_transport) fix = "add ssl-mode=required to the source URL";
  throw Error{Remedy::retry, error.what(), fix};
}

Error not_understood(std::string_view what) {
  return {Remedy::intervene, fmt::format("MySQL sent {}, which Logwake does not understand", what),
          "upgrade Logwake, or report this to its maintainers with the server's version; what was committed "
          "is safe"};
}

}  // namespace logwake::mysql
