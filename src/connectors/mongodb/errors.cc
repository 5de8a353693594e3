#include "connectors/mongodb/errors.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <mongoc/mongoc.h>

namespace logwake::mongodb {
namespace {

constexpr std::array transient_codes{
    6,      // HostUnreachable
    7,      // HostNotFound
    24,     // LockTimeout
    43,     // CursorNotFound
    50,     // MaxTimeMSExpired
    63,     // StaleShardVersion
    64,     // WriteConcernFailed
    70,     // ShardNotFound
    89,     // NetworkTimeout
    90,     // CallbackCanceled
    91,     // ShutdownInProgress
    94,     // NotYetInitialized
    112,    // WriteConflict
    117,    // ConflictingOperationInProgress
    133,    // FailedToSatisfyReadPreference
    134,    // ReadConcernMajorityNotAvailableYet
    136,    // CappedPositionLost: reopening the stream tells whether the position is gone
    150,    // StaleEpoch
    175,    // QueryPlanKilled, as by a drop or a rename
    189,    // PrimarySteppedDown
    202,    // NetworkInterfaceExceededTimeLimit
    211,    // KeyNotFound, while a new primary loads its signing keys
    234,    // RetryChangeStream
    237,    // CursorKilled
    246,    // SnapshotUnavailable
    249,    // StaleDbVersion
    251,    // NoSuchTransaction
    262,    // ExceededTimeLimit
    272,    // MigrationConflict
    290,    // TransactionExceededLifetimeLimitSeconds
    365,    // TemporarilyUnavailable
    384,    // ConnectionError
    462,    // IngressRequestRateLimitExceeded
    9001,   // SocketException
    10107,  // NotWritablePrimary
    11600,  // InterruptedAtShutdown
    11601,  // Interrupted
    11602,  // InterruptedDueToReplStateChange
    13388,  // StaleConfig
    13435,  // NotPrimaryNoSecondaryOk
    13436,  // NotPrimaryOrSecondary
};

int server_code(const bson_error_t& error) {
  return error.domain == MONGOC_ERROR_SERVER ? static_cast<int>(error.code) : 0;
}

bool is_resumable(bson::Document reply) {
  constexpr auto transient_labels =
      std::to_array<std::string_view>({"ResumableChangeStreamError", "SystemOverloadedError",
                                       "TransientTransactionError", "UnknownTransactionCommitResult"});
  return std::ranges::any_of(reply.child("errorLabels"), [&](const bson::Element& label) {
    return std::ranges::contains(transient_labels, label.string());
  });
}

bson_error_t as_driver_error(bson::Document write_error) {
  bson_error_t error;
  bson_set_error(&error, MONGOC_ERROR_SERVER, static_cast<std::uint32_t>(write_error.at("code").integer()),
                 "%s", std::string{write_error.string("errmsg")}.c_str());
  return error;
}

// The server quotes the document or the value when it refuses a write, builds an index, or fails to evaluate
// an expression. Only a prefix tells the last two from a command that is wrong in itself.
std::string message_without_values(std::string_view message, int number, bson::Document reply) {
  const bool is_about_document =
      reply.find("index") || number == code::duplicate_key || number == code::conversion_failure ||
      absl::StrContainsIgnoreCase(message, "executor error") || message.contains("Index build failed");
  if (!is_about_document) return std::string{message};
  if (const auto values = message.find(" dup key");
      number == code::duplicate_key && values != std::string_view::npos)
    return std::string{message.substr(0, values)};
  if (number == code::validation_failed) return "a document fails validation";
  const auto name = reply.string("codeName");
  return fmt::format("{} on a document", name.empty() ? "an error" : name);
}

Error classify(const bson_error_t& error, bson::Document reply) {
  const int number = server_code(error);
  if (error.domain == MONGOC_ERROR_CLIENT && error.code == MONGOC_ERROR_CLIENT_AUTHENTICATE) {
    // The driver reports a connection that broke during sign-in in the same way.
    return {Remedy::retry, fmt::format("cannot sign in to MongoDB: {}", error.message),
            "check the user, the password and authSource in the URL"};
  }
  if (error.domain != MONGOC_ERROR_SERVER) {
    return {
        Remedy::retry, fmt::format("cannot reach MongoDB: {}", error.message),
        "check that it is running and has a primary, and the hosts, replicaSet and TLS options in the URL"};
  }
  if (number == code::history_lost || number == code::incomplete_transaction_history) {
    return {Remedy::resync, "MongoDB's oplog no longer reaches the stored position"};
  }
  if (number == code::unauthorized) {
    // The server quotes the whole command, with its documents.
    const std::string_view message = error.message;
    const auto command = message.find("command { ");
    return {Remedy::intervene,
            fmt::format("MongoDB refused: {}{}", message.substr(0, message.find(',', command)),
                        command == std::string_view::npos ? "" : " }"),
            "sign in as a user with the role 'read' on a source's database, or 'readWrite' on a sink's"};
  }
  const auto cause = [&](std::string_view message) {
    return fmt::format("MongoDB answered: {} (code {})", message, number);
  };
  if (std::ranges::contains(transient_codes, number) || is_resumable(reply)) {
    return {Remedy::retry, cause(error.message), "try again once the replica set is healthy"};
  }
  return {Remedy::intervene, cause(message_without_values(error.message, number, reply)),
          "see the server's log for this error"};
}

}  // namespace

CommandError::CommandError(const bson_error_t& error, bson::Document reply)
    : Error{classify(error, reply)}, code_{server_code(error)}, reply_{reply.bytes()} {}

CommandError::CommandError(bson::Document write_error)
    : CommandError{as_driver_error(write_error), write_error} {}

}  // namespace logwake::mongodb
