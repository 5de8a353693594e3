#pragma once

#include <cstdint>
#include <string>

#include <bson/bson.h>

#include "core/error.h"
#include "formats/bson/view.h"

namespace logwake::mongodb {

// The server's error codes that are told apart.
namespace code {
inline constexpr int unauthorized = 13;
inline constexpr int max_time_expired = 50;
inline constexpr int incomplete_transaction_history = 217;
inline constexpr int snapshot_too_old = 239;
inline constexpr int snapshot_unavailable = 246;
inline constexpr int history_lost = 286;
inline constexpr int uuid_mismatch = 361;
inline constexpr int document_too_large = 10334;
inline constexpr int event_field_too_large = 7182500;
}  // namespace code

class CommandError : public Error {
 public:
  CommandError(const bson_error_t& error, bson::Document reply);

  int code() const { return code_; }  // Zero if the server did not answer.
  bson::Document reply() const { return bson::Document{reply_}; }

 private:
  int code_;
  std::string reply_;
};

}  // namespace logwake::mongodb
