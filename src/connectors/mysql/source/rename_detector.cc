#include "connectors/mysql/source/rename_detector.h"

#include <algorithm>

#include <absl/strings/match.h>

#include "connectors/mysql/binlog/transaction_tracker.h"
#include "connectors/mysql/source/binlog_dump.h"
#include "connectors/mysql/source/ddl_events.h"
#include "connectors/mysql/source/online_schema_change.h"
#include "connectors/mysql/source/stream.h"

namespace logwake::mysql {
namespace {

constexpr int max_idle_heartbeats = 100;

bool leaves_out_data(const ColumnOptions& options) { return !ColumnOptions{}.hides_all_of(options); }

}  // namespace

bool RenameDetector::is_taken_over(const ReadRequest& table, std::string_view position) {
  const Selection& selection = server_.selection();
  if (position.empty() || std::ranges::none_of(selection.rules, leaves_out_data, &TableRule::options))
    return false;
  auto since = BinlogPosition::parse(position);
  const std::scoped_lock lock{mutex_};
  const auto head = head_.read();
  if (since.includes(head)) return false;
  // The server may have had its GTIDs switched off since.
  if (since.place && !head.gtids) since.gtids.reset();
  // Reading on is cheaper than finding a position by its GTIDs, unless that skips a file.
  const bool skips_a_file = end_ && end_->place && head.place && end_->place->file != head.place->file;
  if (!end_ || !since.includes(start_) || (since.includes(*end_) && skips_a_file)) {
    start_ = since;
    end_.reset();
    takeovers_.clear();
  }
  if (!end_ || !end_->includes(head)) read_up_to(head);

  const TableName name = server_.names().folded(table.table.name);
  const bool has_hidden_data = leaves_out_data(selection.options(table.table.name));
  return std::ranges::any_of(takeovers_, [&](const Takeover& takeover) {
    const auto is_read = [&](const Column& column) {
      return absl::EqualsIgnoreCase(column.name, takeover.column) && table.schema->needs(column.id);
    };
    return takeover.table == name && !since.includes(takeover.position) &&
           (takeover.column.empty() ||
            (has_hidden_data && std::ranges::any_of(table.schema->columns, is_read)));
  });
}

void RenameDetector::read_up_to(const BinlogPosition& head) {
  const BinlogLookups lookups = binlog_lookups_of(server_, server_.selection());
  TransactionTracker transactions{end_.value_or(start_), std::nullopt, nullptr};
  auto dump = BinlogDump::from(server_, end_ ? BinlogPosition{.place = end_->place} : start_);
  const auto has_arrived = [&] { return BinlogPosition{.place = transactions.read_up_to()}.includes(head); };
  for (int idle = 0; !has_arrived();) {
    const auto bytes = dump.next();
    if (!bytes || idle > max_idle_heartbeats)
      throw Error{Remedy::retry, "the stream of the source's binlog ends short of its head"};
    idle = Event::decode(*bytes, false).is_heartbeat() ? idle + 1 : 0;
    auto transaction = transactions.add(*bytes);
    if (!transaction) continue;
    while (const auto next = transaction->events.next()) {
      const Event event = Event::decode(*next, false);
      if (event.type == EventType::table_map || event.holds_rows()) continue;
      for (const auto& effect : effects_of(Query::decode(event), lookups))
        add_takeovers(effect, transactions.position());
    }
  }
  end_ = BinlogPosition{.place = transactions.read_up_to(), .gtids = transactions.position().gtids};
}

void RenameDetector::add_takeovers(const Effect& effect, const BinlogPosition& position) {
  const TableName table = server_.names().folded(effect.table);
  for (const auto& change : effect.clauses.columns) {
    if (change.renames()) takeovers_.emplace_back(position, table, change.new_name);
  }
  if (effect.is != Effect::Is::rename && effect.is != Effect::Is::exchange) return;
  // A table's working copy has that table's own data.
  const TableName to = server_.names().folded(effect.to);
  if (to != table && !std::ranges::contains(possible_originals(table), to))
    takeovers_.emplace_back(position, to, "");
}

}  // namespace logwake::mysql
