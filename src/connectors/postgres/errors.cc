#include "connectors/postgres/errors.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace logwake::postgres {
namespace {

// Whole classes, or single states.
constexpr auto passing_states = std::to_array<std::string_view>({
    "08",     // The connection failed.
    "25006",  // The server has become a standby.
    "25P",    // A transaction timed out.
    "3F000",  // A schema was dropped; connecting again makes it anew.
    "40",     // A deadlock.
    "42P01",  // A table was dropped; likewise.
    "53",     // Out of disk, memory or connections.
    "55006",  // A slot is still in use.
    "55P03",  // A lock was not to be had in time.
    "57",     // A shutdown, or an ended session.
});

std::string field(const PGresult* result, int name) {
  const char* text = PQresultErrorField(result, name);
  return text == nullptr ? "" : text;
}

std::string fix_for(std::string_view state, const std::string& hint) {
  if (state == state::insufficient_privilege)
    return "grant that to Logwake's role; 'logwake check' lists what it needs";
  if (state.starts_with("23"))
    return "drop that constraint: while changes land, a mirror can keep none but its key";
  if (state == state::not_in_encoding || state == state::untranslatable)
    return "correct that text in the source, or leave its table out";
  if (state == "54000")
    return "leave some fields out with exclude: or columns:, or drop an index that you added";
  return hint.empty() ? "see the server's log for this error, then run Logwake again" : hint;
}

Error classify(const PGconn* connection, const PGresult* result) {
  const auto state = field(result, PG_DIAG_SQLSTATE);
  if (state.empty()) {
    std::string message = PQerrorMessage(connection);
    absl::RemoveExtraAsciiWhitespace(&message);
    return {Remedy::retry, "cannot reach PostgreSQL: " + message,
            "check that it is running, and the host, database, user and password in the URL"};
  }
  auto cause = fmt::format("PostgreSQL answered: {}", field(result, PG_DIAG_MESSAGE_PRIMARY));
  if (const auto detail = field(result, PG_DIAG_MESSAGE_DETAIL); !detail.empty()) cause += ": " + detail;
  cause += fmt::format(" (SQLSTATE {})", state);
  const bool passing =
      std::ranges::any_of(passing_states, [&](auto prefix) { return state.starts_with(prefix); });
  return {passing ? Remedy::retry : Remedy::intervene, cause,
          fix_for(state, field(result, PG_DIAG_MESSAGE_HINT))};
}

}  // namespace

ServerError::ServerError(const PGconn* connection, const PGresult* result)
    : Error{classify(connection, result)}, state_{field(result, PG_DIAG_SQLSTATE)} {}

}  // namespace logwake::postgres
