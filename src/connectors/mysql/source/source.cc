#include "connectors/mysql/source/source.h"

#include <ranges>

#include "connectors/kit/read_ahead.h"
#include "connectors/mysql/binlog/position.h"
#include "connectors/mysql/source/check.h"
#include "connectors/mysql/source/continuity.h"
#include "connectors/mysql/source/copy.h"
#include "connectors/mysql/source/describe.h"
#include "connectors/mysql/source/fetch.h"
#include "connectors/mysql/source/log_reader.h"
#include "connectors/mysql/source/rename_detector.h"
#include "connectors/mysql/source/stream.h"
#include "formats/number.h"
#include "model/source_extensions.h"

namespace logwake::mysql {
namespace {

constexpr std::size_t read_ahead_bytes = 6 << 20;

class MysqlSource final : public Source,
                          public TableScanner,
                          public BulkDescriber,
                          public BulkPlanner,
                          public Seekable,
                          public AccessChecker,
                          public KeyChecker {
 public:
  MysqlSource(const Address& address, bool snapshot, Selection selection)
      : server_{address, std::move(selection)}, follows_log_{!snapshot} {}

  Diagnosis check() override {
    is_checked_ = true;
    return {.problems = check_server(server_, follows_log_)};
  }
  std::string identity() override { return identify(server_); }

  bool recognizes(const KnownSource& earlier) override {
    for (const auto& table : earlier.tables) server_.names().set(table.name);
    return is_same_source(server_, earlier);
  }

  std::vector<Discovered> discover() override {
    auto tables = describe_tables(server_, follows_log_);
    require_select(server_);
    if (follows_log_ && !is_checked_) require_binlog_settings(server_);
    return tables;
  }

  std::optional<Discovered> describe(const SourceTable& table) override {
    auto found = describe_tables(server_, follows_log_, {&table.name, 1});
    if (found.empty()) require_select(server_);
    return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
  }

  std::map<std::string, Discovered> describe_all(std::span<const SourceTable> tables) override {
    const std::vector names{std::from_range, tables | std::views::transform(&SourceTable::name)};
    std::map<std::string, Discovered> by_id;
    for (auto& found : describe_tables(server_, follows_log_, names))
      by_id.emplace(auto{found.table.id}, std::move(found));
    return by_id;
  }

  void require_key(const ReadRequest& table) override { mysql::require_key(server_, table); }
  std::optional<Error> why_hidden(const TableName& table) override {
    return missing_select_grant(server_, table);
  }

  Position head() override { return follows_log_ ? head_.read().text() : ""; }

  bool includes(std::string_view later, std::string_view earlier) const override {
    return earlier.empty() ||
           (!later.empty() && BinlogPosition::parse(later).includes(BinlogPosition::parse(earlier)));
  }

  CopyPlan split(const ReadRequest& table, int workers) override {
    auto plans = split_all({&table, 1}, workers);
    if (plans.empty()) throw StaleChunk{table.table.name};
    return std::move(plans.begin()->second);
  }

  std::map<std::string, CopyPlan> split_all(std::span<const ReadRequest> tables, int workers) override {
    auto plans = split_tables(server_, tables, workers);
    const Position start = head();
    head_.await_visible(start);
    for (const auto& table : tables) {
      plans.at(table.table.id).start = {start};
      // The copy would skip that rename, and so would the guard on what is left out.
      if (renames_.is_taken_over(table, table.names_as_of)) plans.erase(table.table.id);
    }
    return plans;
  }

  void scan(const ReadRequest& table, const Chunk& chunk, const Position& floor,
            const std::function<bool(const Piece&)>& take) override {
    head_.await_visible(floor);
    scan_chunk(server_, table, chunk, follows_log_ ? &head_ : nullptr, [&](const Piece& piece) {
      if (renames_.is_taken_over(table, floor)) throw StaleChunk{table.table.name};
      return take(piece);
    });
  }

  void fetch(const ReadRequest& table, std::span<const std::string_view> keys, std::string_view at,
             const std::function<void(const Batch&)>& take) override {
    if (keys.empty()) return;
    head_.await_visible(at);
    // A table whose name has been taken over counts as dropped. The log has the rename, and the table is
    // resynced there.
    fetch_rows(server_, table, keys, [&](const Batch& rows) {
      if (!renames_.is_taken_over(table, at)) take(rows);
    });
  }

  Position locate(const std::string& start) override { return position_named(server_, head_, start).text(); }

  std::unique_ptr<LogReader> follow(const Position& from, const Selection& selection,
                                    ChangeDetail /*detail*/) override {
    require_complete_binlog(server_);
    auto stream =
        open_stream(server_, resume_position(server_, head_, BinlogPosition::parse(from)), selection);
    return std::make_unique<BinlogReader>(*this, read_ahead(std::move(stream), read_ahead_bytes), from);
  }

  Retention retention(const Position& /*position*/, std::chrono::milliseconds lag) override {
    const std::chrono::seconds life{
        number::parse<std::int64_t>(server_.variable("binlog_expire_logs_seconds")).value_or(0)};
    return Retention::by_age(life, lag);
  }

 private:
  Server server_;
  bool follows_log_;
  bool is_checked_ = false;  // Wrong settings are reported already, and must not hide the tables' problems.
  BinlogHead head_{server_};
  RenameDetector renames_{server_, head_};
};

}  // namespace

SourceFactory source_factory(Address address, bool snapshot, Selection selection) {
  return [address = std::move(address), snapshot, selection = std::move(selection)] {
    return std::make_unique<MysqlSource>(address, snapshot, selection);
  };
}

}  // namespace logwake::mysql
