#include "connectors/mysql/binlog/transaction_tracker.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "connectors/mysql/values/byte_reader.h"

namespace logwake::mysql {
namespace {

constexpr std::uint64_t offset_span = 1ULL << 32U;

// The server's quotes depend on the session's settings at the time, and its names on no letter case.
std::string savepoint_name(std::string_view text) {
  auto name = absl::AsciiStrToLower(text);
  std::erase_if(name, [](char c) { return c == '`' || c == '"'; });
  return name;
}

// Says where a damaged event is, and how to get past it.
Event decode_after(const Place& place, std::string_view bytes, bool has_checksum) {
  try {
    return Event::decode(bytes, has_checksum);
  } catch (const Error& error) {
    if (place.file.empty()) throw;
    throw error.reworded(fmt::format("{}, after {}:{}", error.what(), place.file, place.offset),
                         fmt::format("once no replica needs that file, run this in the source, and Logwake "
                                     "will resync: FLUSH BINARY LOGS; PURGE BINARY LOGS TO '{}';",
                                     place.next_file()));
  }
}

}  // namespace

TransactionTracker::TransactionTracker(BinlogPosition from, std::optional<GtidSet> purged,
                                       FindPrepared find_prepared)
    : position_{std::move(from)},
      purged_{std::move(purged)},
      find_prepared_{std::move(find_prepared)},
      place_{position_.place.value_or(Place{})} {}

std::optional<CommittedTransaction> TransactionTracker::add(std::string_view bytes) {
  // A file's description comes with a flag cleared that its checksum was made with.
  const bool is_format = Event::decode(bytes, false).type == EventType::format;
  if (is_format) has_checksums_ = announces_checksums(bytes);
  const Event event = decode_after(place_, bytes, has_checksums_ && !is_format);

  if (!track_place(event) && (event.opens_transaction() || !event.is_harmless())) route(event);
  if (open_ && open_->has_ended) {
    auto ended = std::move(*open_);
    open_.reset();
    return close(std::move(ended));
  }
  // Until the file's description has come, nothing tells it from another of its name.
  if (!open_ && place_.created != 0 && !is_already_read()) position_.place = place_;
  return std::nullopt;
}

void TransactionTracker::route(const Event& event) {
  if (event.type == EventType::incident) {
    if (!is_already_read()) require_resync("the server says that its binlog has lost some changes");
    return;
  }
  if (event.opens_transaction() == open_.has_value()) {
    throw not_understood(fmt::format("an event of the type {} {} a transaction",
                                     std::to_underlying(event.type), open_ ? "inside" : "outside"));
  }
  if (open_) {
    add_inside(event, *open_);
  } else {
    open_.emplace(Gtid::decode(event), event.server);
  }
}

// Asked by GTIDs, the server starts with the first event of a file, and leaves out only transactions.
bool TransactionTracker::is_already_read() const {
  const auto& reached = position_.place;
  return reached && reached->file == place_.file && reached->created == place_.created &&
         reached->offset >= place_.offset;
}

void TransactionTracker::require_resync(const std::string& cause) const {
  if (find_prepared_) throw Error{Remedy::resync, cause};
}

// Rows that cannot be undone are logged apart from their transaction, but a statement is not.
void TransactionTracker::roll_back(OpenTransaction& open, std::size_t mark) const {
  if (open.statements_end > mark)
    require_resync("a change that was logged as a statement was rolled back in part");
  open.events.roll_back_to(mark);
}

// True if the event tells nothing but where the binlog stands.
bool TransactionTracker::track_place(const Event& event) {
  using enum EventType;
  if (event.type == rotate) {
    ByteReader in{event.body};
    const auto offset = in.little(8);
    place_ = {.file = std::string{in.rest()}, .offset = offset};
    has_begun_ = true;
    return true;
  }
  // One transaction can take a file past 4 GiB, where the offsets in its events start again.
  const auto end = (place_.offset / offset_span * offset_span) + event.end;
  if (event.end != 0)
    place_.offset =
        end + (offset_span / 2) < place_.offset ? end + offset_span : std::max(end, place_.offset);
  if (event.type == format) {
    place_.server = event.server;
    place_.created = event.seconds;
  } else if (event.type == previous_gtids && (position_.gtids || (purged_ && event.end == place_.offset))) {
    (position_.gtids ? *position_.gtids : position_.gtids.emplace(purged_.value_or(GtidSet{})))
        .add(GtidSet::decode(event.body));
  }
  return event.type == format || event.type == previous_gtids || event.is_heartbeat();
}

void TransactionTracker::add_inside(const Event& event, OpenTransaction& open) {
  using enum EventType;
  if (event.holds_rows() || event.type == table_map) {
    open.events.add(event.bytes);
  } else if (event.type == xid) {
    open.has_ended = true;
  } else if (event.type == query || event.type == compressed_query || event.type == execute_load) {
    add_query(event, open);
  } else if (event.type == payload) {
    unpack_payload(event, [&](const Event& inner) {
      if (inner.type == payload) throw not_understood("a compressed transaction inside another");
      add_inside(inner, open);
    });
  } else if (event.type == xa_prepare) {
    const bool commits_at_once = ByteReader{event.body}.byte() != 0;
    if (!commits_at_once) prepared_[open.xid] = std::exchange(open.events, {});
    open.has_ended = true;
  } else if (!event.is_harmless()) {
    throw not_understood(fmt::format("an event of the type {}", std::to_underlying(event.type)));
  }
}

// The server itself writes the statements that control a transaction, so their text is always the same.
void TransactionTracker::add_query(const Event& event, OpenTransaction& open) {
  const Query query = Query::decode(event);
  std::string_view text = query.text;
  if (text == "BEGIN") {
    open.gtid.has_begun = true;
  } else if (text == "COMMIT" || text == "ROLLBACK") {
    open.has_ended = true;
    if (text == "ROLLBACK") roll_back(open, 0);
  } else if (absl::ConsumePrefix(&text, "SAVEPOINT ")) {
    open.savepoints[savepoint_name(text)] = open.events.mark();
  } else if (absl::ConsumePrefix(&text, "ROLLBACK TO ")) {
    const auto name = savepoint_name(text);
    const bool is_known = open.savepoints.contains(name);
    // A savepoint that came before the transaction's first write is not logged.
    roll_back(open, is_known ? open.savepoints.at(name) : 0);
    const auto is_ascii = [](std::string_view each) {
      return std::ranges::all_of(each, absl::ascii_isascii);
    };
    if (!is_known && !(is_ascii(text) && std::ranges::all_of(open.savepoints | std::views::keys, is_ascii)))
      require_resync("a transaction rolled back to a savepoint under another spelling of its name");
  } else if (absl::ConsumePrefix(&text, "XA ")) {
    add_xa(text, open);
  } else {
    if (!open.gtid.is_tentative) open.events.add(event.bytes);
    open.statements_end = open.events.mark();
    open.has_ended = !open.gtid.has_begun;
  }
}

void TransactionTracker::add_xa(std::string_view command, OpenTransaction& open) {
  const auto verb = command.substr(0, command.find(' '));
  open.xid = command.substr(verb.size());
  open.gtid.has_begun = true;
  if (verb != "COMMIT" && verb != "ROLLBACK") return;
  auto found = prepared_.extract(open.xid);
  if (verb == "COMMIT" && (found || find_prepared_))
    open.events = found ? std::move(found.mapped()) : find_prepared_(open.xid, place_);
  open.has_ended = true;
}

CommittedTransaction TransactionTracker::close(OpenTransaction open) {
  const Gtid& gtid = open.gtid;
  position_.place = place_;
  if (!gtid.domain && gtid.origin.empty()) position_.gtids.reset();
  if (position_.gtids && !gtid.domain) position_.gtids->add(gtid.origin, {gtid.number, gtid.number + 1});
  if (position_.gtids && gtid.domain &&
      !position_.gtids->advance(*gtid.domain, {.server = open.server, .number = gtid.number}))
    throw Error{Remedy::resync, fmt::format("the GTIDs of the domain {} are out of order", *gtid.domain)};
  return {.events = std::move(open.events),
          .position = position_.short_text(),
          .milliseconds = gtid.milliseconds};
}

}  // namespace logwake::mysql
