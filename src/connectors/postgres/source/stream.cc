#include "connectors/postgres/source/stream.h"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "base/cadence.h"
#include "base/log.h"
#include "base/random_id.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/source/assembler.h"
#include "connectors/postgres/source/continuity.h"
#include "connectors/postgres/source/names_in_values.h"
#include "connectors/postgres/source/partition_truncation.h"
#include "connectors/postgres/sql.h"

namespace logwake::postgres {
namespace {

// The server writes each message on its own, and a packet for each would cost it more than the decoding does.
// Left unread for a while, its socket packs them instead. That halves its work on a backlog.
constexpr auto short_delay = 1ms;
constexpr auto long_delay = 50ms;               // With 20 ms, a backlog came in twenty times as many packets.
constexpr std::int64_t socket_bytes = 2 << 20;  // The server would have to wait if much more gathered.
constexpr std::int64_t backlog_messages_a_millisecond = 25;

constexpr auto status_interval = 3s;

// A server that shuts down waits until its readers have confirmed all that it sent. So a reader that cannot
// go on hangs up. It waits longer the more of a transaction it would have to read again. One that can go on
// stays while the server answers queries, as a sink may not flush for a long time.
constexpr auto longest_hold = 5s;

CatalogLookup catalog_lookup(Server& server, const CaptureOptions& capture) {
  return {
      .type = [&server](
                  std::uint32_t type,
                  std::int32_t modifier) { return server.types().resolve(*server.lease(), type, modifier); },
      .later_rename =
          [&server](std::uint32_t type, const std::string& label, std::uint32_t transaction) {
            return later_rename(*server.lease(), type, label, transaction);
          },
      .hierarchies = &server.hierarchies(),
      .refresh_hierarchy =
          [&server, &capture](const std::string& id) {
            describe_tables(*server.lease(), server.types(), capture, std::set{id}, &server.hierarchies());
          }};
}

class Stream final : public RawLog {
 public:
  Stream(Server& server, WalPosition from, StreamOptions options, const ReleasedLsn& release)
      : server_{server},
        options_{std::move(options)},
        release_{release},
        assembler_{from, catalog_lookup(server, options_.capture)},
        instance_{instance_of(*server.lease())} {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  ~Stream() override {
    try {
      if (connection_ && reported_ != release_.confirmable()) report();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next reader reports it.
    }
  }

  std::optional<LogBatch> next(std::chrono::milliseconds wait) override {
    const auto deadline = Clock::now() + wait;
    try {
      if (!is_complete_) is_complete_ = read(deadline);
      if (is_complete_ && await_visible(deadline) && check_partitions()) {
        is_complete_ = false;
        return assembler_.finish();
      }
      is_complete_ ? hold() : hang_up_if_shutting_down();
      return std::nullopt;
    } catch (const ServerError& error) {
      resync_if_unreadable(error);
      throw;
    }
  }

  void hold() override {
    report_if_due();
    if (is_overdue()) connection_.reset();
    if (connection_) connection_->expect_no_message();
  }

 private:
  void connect() {
    connection_ = server_.open(Protocol::replication);
    // If the server was restored since this reader hung up, a report would move the slot past the evidence.
    if (instance_of(*server_.lease()) != instance_) throw Error{Remedy::retry, "the source was restarted"};
    auto slot = options_.slot;
    if (options_.through_copy) {
      slot = "logwake_reader_" + random_id();
      connection_->run(fmt::format("SELECT pg_copy_logical_replication_slot({}, {}, true)",
                                   literal(options_.slot), literal(slot)));
    }
    start_replication(*connection_, slot, options_.capture.publication, assembler_.reached());
    assembler_.rewind();
    last_data_ = Clock::now();
    report();
  }

  // True once there is a log batch to hand over.
  bool read(Clock::time_point deadline) {
    if (!connection_) connect();
    while (true) {
      std::this_thread::sleep_until(next_drain_);
      const auto bytes = assembler_.bytes();
      const bool is_full = drain();
      if (assembler_.bytes() > bytes) last_data_ = Clock::now();
      if (!is_full) delay_if_busy();
      report_if_due();
      if (is_full || (assembler_.has_progress() && !assembler_.inside_transaction())) return true;
      if (Clock::now() >= deadline) return false;
      connection_->await_data(std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()));
      std::this_thread::sleep_for(short_delay);
    }
  }

  // A trickle is not delayed, and a Unix socket would only fill up.
  void delay_if_busy() {
    const auto now = Clock::now();
    const auto elapsed = std::max<Clock::duration>(now - std::exchange(emptied_, now), short_delay) / 1ms;
    const auto [messages, bytes] = std::exchange(drained_, {});
    if (messages > 0) last_message_ = now;
    if (messages > elapsed * backlog_messages_a_millisecond && connection_->is_over_tcp())
      next_drain_ = now + std::min(long_delay, 1ms * (elapsed * socket_bytes / bytes));
  }

  // Adds what has arrived. True if that fills the log batch, which ends between transactions where it can,
  // since only there can the engine commit.
  bool drain() {
    while (const auto bytes = connection_->receive()) {
      const auto message = pgoutput::decode(*bytes);
      if (!assembler_.inside_transaction() && std::holds_alternative<pgoutput::Begin>(message))
        transaction_began_ = Clock::now();
      assembler_.add(message);
      ++drained_.messages;
      drained_.bytes += std::ssize(*bytes);
      // The server sends no further keepalive until it hears how far we are.
      if (std::holds_alternative<pgoutput::Keepalive>(message)) owes_report_ = true;
      if (assembler_.bytes() >=
          (assembler_.inside_transaction() ? LogBatch::most_bytes : LogBatch::usual_bytes))
        return true;
    }
    return false;
  }

  bool await_visible(Clock::time_point deadline) {
    while (!assembler_.transactions().empty()) {
      const Snapshot snapshot{server_.snapshot()};
      if (std::ranges::all_of(assembler_.transactions(), [&](auto id) { return snapshot.sees(id); })) break;
      if (!invisible_since_) invisible_since_ = Clock::now();
      if (Clock::now() - *invisible_since_ > 30s) {
        log::warn(
            "the log waits for a transaction that has committed and is not visible yet; see whether the "
            "source's synchronous standby is up");
        invisible_since_.reset();
      }
      if (Clock::now() >= deadline) return false;
      std::this_thread::sleep_for(short_delay);
    }
    invisible_since_.reset();
    return true;
  }

  bool check_partitions() {
    return assembler_.check_partitions(
        [&](const PartitionWrites& writes) { return may_have_truncated(*server_.lease(), writes); });
  }

  // Whether the server has long waited to hear that what it sent is committed.
  bool is_overdue() const {
    const bool inside = assembler_.inside_transaction();
    const auto max_idle =
        longest_hold +
        (inside ? std::max(last_data_ - transaction_began_, Clock::duration{}) : Clock::duration{});
    return (inside || release_.lsn < assembler_.reached()) &&
           Clock::now() - std::max(last_data_, release_.time.load()) > max_idle;
  }

  void hang_up_if_shutting_down() {
    if (assembler_.inside_transaction() || !is_overdue()) return;
    try {
      asking_.run_if_due([&] { server_.snapshot(); });
    } catch (const Error&) {
      connection_.reset();
      throw;
    }
  }

  void report_if_due() {
    const bool is_due =
        owes_report_ || reported_ != release_.confirmable() || Clock::now() - last_report_ > status_interval;
    if (connection_ && is_due) report();
  }

  void report() {
    reported_ = release_.confirmable();
    // An idle server sends nothing by itself, and its silence could not be told from a broken link.
    const bool wants_reply = Clock::now() - last_message_ > status_interval / 2;
    connection_->send(pgoutput::encode_status(assembler_.reached(), reported_, wants_reply));
    if (wants_reply) connection_->expect_message();
    last_report_ = Clock::now();
    owes_report_ = false;
  }

  Server& server_;
  StreamOptions options_;
  const ReleasedLsn& release_;
  Assembler assembler_;
  std::string instance_;
  std::unique_ptr<Connection> connection_;
  bool is_complete_ = false;
  bool owes_report_ = false;
  Lsn reported_ = 0;
  struct {
    std::int64_t messages;
    std::int64_t bytes;
  } drained_{};  // Since the socket was last emptied.
  Cadence asking_{longest_hold, 0};
  Clock::time_point emptied_;
  Clock::time_point next_drain_;
  Clock::time_point last_report_;
  Clock::time_point last_message_ = Clock::now();
  Clock::time_point last_data_;
  std::optional<Clock::time_point> invisible_since_;
  Clock::time_point transaction_began_;
};

}  // namespace

std::unique_ptr<RawLog> open_stream(Server& server, WalPosition from, StreamOptions options,
                                    const ReleasedLsn& release) {
  return std::make_unique<Stream>(server, from, std::move(options), release);
}

}  // namespace logwake::postgres
