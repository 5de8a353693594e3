#pragma once

#include <string>

#include <bson/bson.h>

#include "base/error.h"
#include "formats/bson/view.h"

namespace logwake::mongodb {

// The server's error codes that are told apart.
namespace code {
inline constexpr int unauthorized = 13;
inline constexpr int lock_timeout = 24;
inline constexpr int namespace_exists = 48;
inline constexpr int max_time_expired = 50;
inline constexpr int write_conflict = 112;
inline constexpr int validation_failed = 121;
inline constexpr int incomplete_transaction_history = 217;
inline constexpr int snapshot_too_old = 239;
inline constexpr int conversion_failure = 241;
inline constexpr int snapshot_unavailable = 246;
inline constexpr int stale_chunk_history = 250;
inline constexpr int no_such_transaction = 251;
inline constexpr int transaction_too_large = 257;
inline constexpr int migration_conflict = 272;
inline constexpr int history_lost = 286;
inline constexpr int transaction_too_old = 290;
inline constexpr int uuid_mismatch = 361;
inline constexpr int too_large_for_cache = 388;
inline constexpr int document_too_large = 10334;
inline constexpr int duplicate_key = 11000;
inline constexpr int sample_met_duplicates = 28799;
inline constexpr int unknown_field = 40415;
inline constexpr int event_field_too_large = 7182500;
}  // namespace code

class CommandError : public Error {
 public:
  CommandError(const bson_error_t& error, bson::Document reply);
  explicit CommandError(bson::Document write_error);

  int code() const { return code_; }  // Zero if the server did not answer.
  bson::Document reply() const { return bson::Document{reply_}; }

 private:
  int code_;
  std::string reply_;
};

}  // namespace logwake::mongodb
