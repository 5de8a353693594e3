#include "connectors/mongodb/source/start.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/read.h"
#include "connectors/mongodb/source/stream.h"

namespace logwake::mongodb {
namespace {

using namespace std::chrono_literals;

Error bad_start(const std::string& start, std::string_view why) {
  return {Remedy::reconfigure, fmt::format("source.start_at is '{}', {}", start, why),
          "give a time with its zone (2026-01-05T10:00:00Z), a position (1767607200:3) or a resume token, "
          "within the oplog"};
}

// A token can lie inside a transaction. That one then comes whole, so that its rest is not lost.
ClusterTime after_token(Client& client, const std::string& data) {
  const bson::Builder token{"_data", data};
  const ClusterTime time = time_of(token.view());
  const auto stream = bson::Builder{"startAfter", token}.add("showExpandedEvents", true);
  const auto pipeline = bson::Builder{}
                            .push(bson::Builder{"$changeStream", stream})
                            .push(bson::Builder{"$project", bson::Builder{"_id", 1}});
  Cursor cursor{client, Member::primary,
                bson::Builder{"aggregate", 1}
                    .add("pipeline", pipeline.array())
                    .add("cursor", bson::Builder{"batchSize", 0})};
  cursor.set_batch_size(1);
  cursor.advance(1ms);
  const bool goes_on =
      !cursor.batch().empty() && time_of(cursor.batch().first().document().child("_id")) == time;
  return goes_on ? time - 1 : time;
}

ClusterTime time_before(Client& client, const std::string& start) {
  absl::Time time;
  std::string spaced = start;
  std::ranges::replace(spaced, ' ', 'T');
  if (absl::ParseTime(absl::RFC3339_full, spaced, &time, nullptr)) {
    // Counters start at 1, so this lies just before that second's first event.
    return static_cast<ClusterTime>(std::clamp(absl::ToUnixSeconds(time), 1L, (1L << 32) - 1)) << 32U;
  }
  if (start.find_first_not_of("0123456789:/~") == std::string::npos && start.contains(':')) {
    try {
      return StreamPosition::parse(start).time;
    } catch (const Error&) {
      throw bad_start(start, "which is no position");
    }
  }
  const auto document = bson::Builder::from_json(start);
  const std::string data{document ? document->view().string("_data") : start};
  if (!data.starts_with("82") || data.size() < 18 || !std::ranges::all_of(data, absl::ascii_isxdigit)) {
    throw bad_start(start, "which is no time, position or resume token");
  }
  return after_token(client, data);
}

}  // namespace

StreamPosition position_before(Client& client, const std::string& start) {
  try {
    const ClusterTime time = time_before(client, start);
    // An idle server's clock is ahead of its last write, and nothing lies between the two.
    const auto now = client.run("admin", {"hello", 1}).view().at("localTime").milliseconds();
    if (std::cmp_greater(time >> 32U, (now / 1000) + 1) && time > latest_write(client))
      throw bad_start(start, "which has not come yet");
    const StreamPosition position{.time = std::min(time, latest_write(client))};
    Cursor reachable{client, Member::primary, watch_command(position.time, {})};
    reachable.set_batch_size(1);
    reachable.advance(1ms);
    return position;
  } catch (const CommandError& error) {
    if (error.remedy() != Remedy::resync) throw;
    throw bad_start(start, "which the oplog no longer reaches");
  }
}

}  // namespace logwake::mongodb
