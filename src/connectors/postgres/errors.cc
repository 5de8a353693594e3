#include "connectors/postgres/errors.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "connectors/kit/socket_watch.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

// The classes and single SQLSTATEs after which a retry can succeed.
constexpr auto transient_states = std::to_array<std::string_view>({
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

// Messages for the states in class 22, as the server's own quote the value at fault.
constexpr auto data_faults = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"22001", "a value is too long for its type"},
    {"22003", "a number is out of its type's range"},
    {"22008", "a date or time is out of range"},
    {sqlstate::division_by_zero, "a number is divided by zero"},
    {"22P02", "a value is not valid for its type"},
    {sqlstate::not_in_encoding, "some text is not valid in its encoding"},
    {sqlstate::untranslatable, "some text cannot be converted to another encoding"},
});

// Classes whose detail is about objects, locks or the server. Others can add a row or a value to it.
constexpr auto harmless_details = std::to_array<std::string_view>(
    {"08", "0A", "25", "28", "2B", "3D", "3F", "40", "42", "53", "55", "57", "58"});

// States whose message, once cleaned, quotes no value even if the statement works on rows.
constexpr auto harmless_on_rows = std::to_array<std::string_view>(
    {"08", "22", "23", "25", "38", "40", sqlstate::insufficient_privilege, "53", "54", "55", "57", "P0"});

constexpr auto see_log = "see the server's log for this error";

bool is_among(std::string_view state, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return state.starts_with(prefix); });
}

// A user's function can raise any text, under any state.
bool is_raised(const PGresult* result, std::string_view state) {
  return field(result, PG_DIAG_SOURCE_FUNCTION) == "exec_stmt_raise" || state.starts_with("P0") ||
         state.starts_with("38");
}

std::string message_without_values(const PGresult* result, std::string_view state) {
  if (is_raised(result, state)) return "a function or trigger raised an error";
  if (state.starts_with("22")) {
    const auto* found = std::ranges::find(data_faults, state, [](const auto& fault) { return fault.first; });
    return std::string{found == data_faults.end() ? "a value is not valid" : found->second};
  }
  const auto detail = is_among(state, harmless_details) ? field(result, PG_DIAG_MESSAGE_DETAIL) : "";
  return field(result, PG_DIAG_MESSAGE_PRIMARY) + (detail.empty() ? "" : ": " + detail);
}

Violation violation_in(const PGresult* result) {
  return {.table = {.space = field(result, PG_DIAG_SCHEMA_NAME), .name = field(result, PG_DIAG_TABLE_NAME)},
          .constraint = field(result, PG_DIAG_CONSTRAINT_NAME),
          .column = field(result, PG_DIAG_COLUMN_NAME)};
}

std::string fix_for_constraint(const PGresult* result, std::string_view state) {
  const Violation violation = violation_in(result);
  const auto domain = field(result, PG_DIAG_DATATYPE_NAME);
  if (domain.empty()) return violation.fix(state);
  return fmt::format("run this in the sink: ALTER DOMAIN {} DROP {};",
                     quote(TableName{.space = violation.table.space, .name = domain}),
                     violation.constraint.empty() ? "NOT NULL" : "CONSTRAINT " + quote(violation.constraint));
}

std::string fix_for(const PGresult* result, std::string_view state) {
  if (is_raised(result, state)) return see_log;
  if (state == sqlstate::insufficient_privilege)
    return "grant that to Logwake's role; 'logwake check' lists what it needs";
  if (state == sqlstate::check_violation && field(result, PG_DIAG_CONSTRAINT_NAME).empty())
    return "add a partition that takes the row, or a default partition";
  if (state.starts_with("23")) return fix_for_constraint(result, state);
  if (state == sqlstate::not_in_encoding || state == sqlstate::untranslatable)
    return "correct that text in the source, or leave its table out";
  if (state == "54000")
    return "leave some fields out with exclude: or columns:, or drop an index that you added";
  const auto hint = is_among(state, harmless_details) ? field(result, PG_DIAG_MESSAGE_HINT) : "";
  return hint.empty() ? see_log : hint;
}

Error classify(const PGconn* connection, const PGresult* result, bool was_cut) {
  const auto state = field(result, PG_DIAG_SQLSTATE);
  if (state.empty()) {
    std::string message = was_cut ? SocketWatch::cut_cause : PQerrorMessage(connection);
    absl::RemoveExtraAsciiWhitespace(&message);
    return {Remedy::retry, "cannot reach PostgreSQL: " + message,
            "check that it is running, and the host, database, user and password in the URL"};
  }
  return {is_among(state, transient_states) ? Remedy::retry : Remedy::intervene,
          fmt::format("PostgreSQL answered: {} (SQLSTATE {})", message_without_values(result, state), state),
          fix_for(result, state)};
}

}  // namespace

// While changes land, rows of different ages meet, so a mirror can keep no constraint but its key.
std::string Violation::fix(std::string_view state) const {
  if (!column.empty())
    return fmt::format("run this in the sink: ALTER TABLE {} ALTER {} DROP NOT NULL;", quote(table),
                       quote(column));
  if (constraint.empty()) return see_log;
  if (constraint.starts_with("logwake_key_"))
    return "delete the rows of the sink's table that share a key, or empty that table";
  if (state != sqlstate::unique_violation)
    return fmt::format("run this in the sink: ALTER TABLE {} DROP CONSTRAINT {};", quote(table),
                       quote(constraint));
  return fmt::format(
      "run this in the sink: ALTER TABLE {} DROP CONSTRAINT IF EXISTS {}; DROP INDEX IF EXISTS {};",
      quote(table), quote(constraint), quote(TableName{.space = table.space, .name = constraint}));
}

ServerError::ServerError(const PGconn* connection, const PGresult* result, bool was_cut)
    : Error{classify(connection, result, was_cut)},
      state_{field(result, PG_DIAG_SQLSTATE)},
      violation_{violation_in(result)} {}

ServerError::ServerError(Error error, std::string state)
    : Error{std::move(error)}, state_{std::move(state)} {}

ServerError ServerError::without_values() const {
  if (state_.empty() || is_among(state_, harmless_on_rows)) return *this;
  return {Error{remedy(), fmt::format("PostgreSQL answered with SQLSTATE {}", state_), see_log}, state_};
}

}  // namespace logwake::postgres
