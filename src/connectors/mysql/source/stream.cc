#include "connectors/mysql/source/stream.h"

#include <ranges>

#include "base/cadence.h"
#include "connectors/mysql/source/assembler.h"
#include "connectors/mysql/source/binlog_dump.h"
#include "connectors/mysql/source/binlog_head.h"
#include "connectors/mysql/source/check.h"
#include "connectors/mysql/source/describe.h"

namespace logwake::mysql {
namespace {

// A log batch ends between transactions where it can, since only there can the engine commit.
constexpr auto quiet_after = 1ms;
constexpr auto longest_log_batch = 20ms;

std::optional<GtidSet> purged_gtids(Server& server) {
  return uses_gtids(server) ? std::optional{gtids_in(server, "gtid_purged")} : std::nullopt;
}

BinlogLookups with_backlog(Server& server, BinlogLookups lookups) {
  if (!lookups.logs_cascades) return lookups;
  lookups.is_replicated_backlog = [own = server.variable("server_id"), head = BinlogHead{server}.read()](
                                      std::uint32_t origin, std::string_view position) {
    return std::to_string(origin) != own && head.includes(BinlogPosition::parse(position));
  };
  return lookups;
}

// Reads the binlog again, a file at a time from the newest, up to the event that ends at `end`.
Spool find_prepared(Server& server, const std::string& xid, const Place& end) {
  const auto files = binlog_files(server);
  for (const auto& file : files | std::views::reverse) {
    if (file.file_number() > end.file_number()) continue;
    TransactionTracker earlier{{}, std::nullopt, nullptr};
    BinlogDump::for_each_event(server, {.file = file.file}, [&](const Event& event) {
      const auto& place = earlier.position().place;
      if (place && place->file != file.file) return false;
      if (file.file == end.file && event.end == static_cast<std::uint32_t>(end.offset)) return false;
      earlier.add(event.bytes);
      return true;
    });
    if (auto found = earlier.prepared().extract(xid)) return std::move(found.mapped());
  }
  throw Error{Remedy::resync,
              "an XA transaction has committed whose rows were in a binlog file that is purged"};
}

// Notices gaps that open while the binlog is being read. The server says nothing of these in the stream, so
// its head is polled, and compared with what the stream has brought by the time that it gets there.
class GapDetector {
 public:
  explicit GapDetector(Server& server) : server_{server}, head_{server} {}

  // Throws Remedy::resync at a gap, and Remedy::retry if the stream stands still short of the head.
  void check(const TransactionTracker& stream) {
    const BinlogPosition read{.place = stream.read_up_to()};
    if (!read.place) return;
    const BinlogPosition& position = stream.position();
    polling_.run_if_due([&] { poll(position, read); });
    if (!goal_ || !read.includes({.place = goal_->place})) return;
    if (position.gtids && goal_->gtids && !position.gtids->includes(*goal_->gtids))
      throw Error{Remedy::resync,
                  "the source has transactions that are not in its binlog, as after the import of a dump"};
    goal_.reset();
  }

 private:
  static constexpr int max_idle_polls = 10;

  void poll(const BinlogPosition& position, const BinlogPosition& read) {
    BinlogPosition head = head_.read();
    if (head.applied) require_complete_binlog(server_);
    if (head.applied != position.applied)
      throw Error{Remedy::resync, "the source has replicated transactions without logging them"};
    if (!head.includes(read)) throw Error{Remedy::resync, "the source's binlog was reset"};
    // After a reset, MariaDB goes on sending heartbeats from a file that is gone.
    const bool has_moved = std::exchange(last_read_, read.text()) != read.text();
    idle_polls_ = has_moved || read.includes(head) ? 0 : idle_polls_ + 1;
    if (idle_polls_ >= max_idle_polls)
      throw Error{Remedy::retry, "the source's binlog has grown, and its stream does not bring the rest"};
    if (!goal_) goal_ = std::move(head);
  }

  Server& server_;
  BinlogHead head_;
  Cadence polling_{500ms, 20};
  std::optional<BinlogPosition> goal_;  // A head that the stream has yet to reach.
  std::string last_read_;
  int idle_polls_ = 0;
};

class Stream final : public RawLog {
 public:
  Stream(Server& server, const BinlogPosition& from, const Selection& selection)
      : dump_{BinlogDump::from(server, from)},
        transactions_{from, purged_gtids(server), std::bind_front(find_prepared, std::ref(server))},
        assembler_{with_backlog(server, binlog_lookups_of(server, selection))},
        gaps_{server} {}

  std::optional<LogBatch> next(std::chrono::milliseconds wait) override {
    if (failure_) std::rethrow_exception(failure_);
    try {
      read(Clock::now() + wait);
      if (!assembler_.inside_transaction()) gaps_.check(transactions_);
    } catch (const Error&) {
      // The transactions before the error are good, so they are handed over first.
      if (assembler_.inside_transaction() || assembler_.bytes() == 0) throw;
      failure_ = std::current_exception();
    }
    LogBatch log_batch = assembler_.finish();
    if (assembler_.inside_transaction()) return log_batch;
    log_batch.end = transactions_.position().text();
    return std::exchange(handed_over_, *log_batch.end) == log_batch.end && log_batch.entries.empty()
               ? std::nullopt
               : std::optional{std::move(log_batch)};
  }

 private:
  void read(Clock::time_point deadline) {
    for (bool has_ended_one = assembler_.inside_transaction();;) {
      assembler_.work(LogBatch::most_bytes);
      if (assembler_.bytes() >= LogBatch::usual_bytes) return;
      if (has_ended_one) deadline = std::min(deadline, Clock::now() + longest_log_batch);
      if (Clock::now() >= deadline || (has_ended_one && !dump_.has_data(quiet_after))) return;
      const auto event = dump_.next();
      if (!event) throw Error{Remedy::retry, "MySQL ended the stream of its binlog"};
      auto transaction = transactions_.add(*event);
      has_ended_one = transaction.has_value();
      if (transaction) assembler_.start(std::move(*transaction));
    }
  }

  BinlogDump dump_;
  TransactionTracker transactions_;
  Assembler assembler_;
  GapDetector gaps_;
  Position handed_over_;
  std::exception_ptr failure_;
};

}  // namespace

BinlogLookups binlog_lookups_of(Server& server, const Selection& selection) {
  return {.is_mariadb = server.is_mariadb(),
          .logs_cascades = server.logs_cascades(),
          .timestamps_are_required = server.variable("explicit_defaults_for_timestamp") == "0",
          .names = &server.names(),
          .has_in_scope = std::bind_front(&Server::has_in_scope, &server),
          .selects = [selection](const TableName& table) { return selection.includes(table); },
          .charset_of = std::bind_front(&Server::charset_of, &server),
          .table_info = std::bind_front(read_table_info, std::ref(server)),
          .confines_writes = std::bind_front(confines_writes, std::ref(server)),
          .is_working_copy = std::bind_front(is_working_copy_in, std::ref(server)),
          .cascading_keys = std::bind_front(read_cascading_keys, std::ref(server))};
}

std::unique_ptr<RawLog> open_stream(Server& server, const BinlogPosition& from, const Selection& selection) {
  return std::make_unique<Stream>(server, from, selection);
}

}  // namespace logwake::mysql
