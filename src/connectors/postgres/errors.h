#pragma once

#include <string>
#include <string_view>

#include <libpq-fe.h>

#include "base/error.h"

namespace logwake::postgres {

namespace sqlstate {
inline constexpr std::string_view division_by_zero = "22012";
inline constexpr std::string_view not_in_encoding = "22021";
inline constexpr std::string_view untranslatable = "22P05";
inline constexpr std::string_view unique_violation = "23505";
inline constexpr std::string_view check_violation = "23514";
inline constexpr std::string_view dependent_objects = "2BP01";
inline constexpr std::string_view insufficient_privilege = "42501";
inline constexpr std::string_view undefined_object = "42704";
inline constexpr std::string_view duplicate_object = "42710";
inline constexpr std::string_view undefined_table = "42P01";
inline constexpr std::string_view limit_exceeded = "53400";
inline constexpr std::string_view wrong_state = "55000";
inline constexpr std::string_view lock_not_available = "55P03";
inline constexpr std::string_view undefined_file = "58P01";
inline constexpr std::string_view internal_error = "XX000";
}  // namespace sqlstate

// A table's constraint, or its column's NOT NULL, that a row breaks. Other errors leave these empty.
struct Violation {
  TableName table;
  std::string constraint;
  std::string column;

  std::string fix(std::string_view state) const;
};

// An error that carries the server's own words, except under states that are about a value.
class ServerError : public Error {
 public:
  // `result` may be null, if the connection broke or was cut for its silence.
  ServerError(const PGconn* connection, const PGresult* result, bool was_cut);

  const std::string& state() const { return state_; }
  const Violation& violation() const { return violation_; }

  bool is_lock_timeout() const { return state_ == sqlstate::lock_not_available; }

  // The error to report for a statement that works on rows. A cast or a function can quote its argument under
  // almost any state, so the server's words stay only where they are known not to.
  ServerError without_values() const;

 private:
  ServerError(Error error, std::string state);

  std::string state_;
  Violation violation_;
};

}  // namespace logwake::postgres
