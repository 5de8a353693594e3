#include "connectors/mongodb/source/stream.h"

#include <thread>

#include <fmt/format.h>

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/assembler.h"

namespace logwake::mongodb {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Asking again at once would cost the server a command for every event of a steady trickle.
constexpr auto shortest_round = 3ms;

// A healthy primary writes a no-op every ten seconds.
constexpr auto longest_silence = 35s;
constexpr std::chrono::milliseconds longest_timeout = 24h;

bson::Builder without_huge_descriptions() {
  // Each path counts, as does each value. $bsonSize would fail on the very ones that are too large.
  return bson::Builder::from_json(R"({"$set": {"updateDescription": {"$cond": [
    {"$lt": [{"$sum": {"$map": {"input": {"$ifNull": [{"$objectToArray": "$updateDescription.updatedFields"}, []]},
                                "in": {"$bsonSize": "$$this"}}}}, 8000000]},
    "$updateDescription", {"tooLarge": true}]}}})")
      .value_or(bson::Builder{});
}

Url with_timeout(Url url, std::chrono::milliseconds timeout) {
  url.set_socket_timeout(timeout);
  return url;
}

class Stream final : public Log {
 public:
  Stream(Url url, StreamPosition from, StreamOptions options, std::shared_ptr<StreamLessons> lessons)
      : lessons_{std::move(lessons)},
        timeout_{url.socket_timeout() * lessons_->patience},
        client_{with_timeout(std::move(url), timeout_)},
        options_{std::move(options)},
        assembler_{from, options_.detail, std::bind_front(&Stream::lacks_images, this)} {
    options_.images = options_.images || lessons_->images;
    options_.strip_descriptions = lessons_->strip_descriptions;
    // Reading the position's own time again proves that the oplog still reaches it.
    open(from.time);
  }

  std::optional<Stretch> next(std::chrono::milliseconds wait) override {
    if (auto stretch = assembler_.take()) return stretch;
    if (cursor_->exhausted()) {
      reopen();
    } else {
      // Held events only need to know whether more of their transaction is waiting.
      advance(assembler_.holds_events() ? 1ms : std::max(wait, 1ms));
      read_batch();
    }
    return assembler_.take();
  }

 private:
  bool lacks_images(const TableName& table) {
    if (options_.images || options_.detail == Detail::rows || !options_.selection.includes(table))
      return false;
    return lessons_->images = true;
  }

  void open(ClusterTime start) {
    cursor_.reset();
    cursor_ = std::make_unique<Cursor>(client_, Member::preferred, watch_command(start, options_));
    scanned_ = start;
  }

  // An invalidation is the last event of its time, and would end any stream that read it again.
  void reopen() {
    if (!assembler_.take_invalidation()) throw Error{Remedy::retry, "MongoDB closed the change stream"};
    assembler_.settle(0);
    open(assembler_.position().time + 1);
  }

  void advance(std::chrono::milliseconds wait) {
    std::this_thread::sleep_until(last_asked_ + shortest_round);
    const auto began = last_asked_ = Clock::now();
    try {
      cursor_->advance(wait);
    } catch (const CommandError& error) {
      if (error.code() == 0 && timeout_ > 0ms && Clock::now() - began >= timeout_ &&
          timeout_ < longest_timeout) {
        lessons_->patience *= 2;
        throw Error{
            Remedy::retry,
            fmt::format("MongoDB's change stream did not answer in {} ms, and gets twice that next time",
                        timeout_.count())};
      }
      const bool too_large =
          error.code() == code::event_field_too_large || error.code() == code::document_too_large;
      if (!too_large || options_.strip_descriptions) throw;
      lessons_->strip_descriptions = true;
      throw Error{Remedy::retry,
                  "an update's description is too large for MongoDB to send, and will be left out"};
    }
  }

  void read_batch() {
    const auto events = cursor_->batch();
    assembler_.add(events);
    if (!events.empty()) last_news_ = Clock::now();
    if (!events.empty() || cursor_->exhausted()) return;

    // Until the server has read past the start, its token only repeats the time that was asked for.
    const ClusterTime scanned = time_of(cursor_->resume_token());
    const bool moved = scanned > scanned_;
    assembler_.settle(moved ? scanned : 0);
    if (moved) {
      scanned_ = scanned;
      last_news_ = Clock::now();
    } else if (Clock::now() - last_news_ > longest_silence) {
      throw Error{Remedy::retry,
                  "MongoDB's oplog has stopped growing: this member may be cut off from a majority"};
    }
  }

  std::shared_ptr<StreamLessons> lessons_;
  std::chrono::milliseconds timeout_;
  Client client_;
  StreamOptions options_;
  Assembler assembler_;
  std::unique_ptr<Cursor> cursor_;
  ClusterTime scanned_ = 0;
  Clock::time_point last_asked_;
  Clock::time_point last_news_ = Clock::now();
};

}  // namespace

bson::Builder watch_command(ClusterTime start, const StreamOptions& options) {
  auto stream = bson::Builder{"startAtOperationTime", bson::Timestamp{start}}.add("showExpandedEvents", true);
  if (options.images) stream.add("fullDocument", "whenAvailable");
  if (options.images && options.detail == Detail::history)
    stream.add("fullDocumentBeforeChange", "whenAvailable");
  auto pipeline = bson::Builder{}.push(bson::Builder{"$changeStream", stream});
  if (!options.filter.view().empty()) pipeline.push(bson::Builder{"$match", options.filter});
  if (options.strip_descriptions) pipeline.push(without_huge_descriptions());
  pipeline.push(bson::Builder{"$changeStreamSplitLargeEvent", bson::Builder{}});
  return bson::Builder{"aggregate", 1}
      .add("pipeline", pipeline.array())
      .add("cursor", bson::Builder{"batchSize", 0});
}

std::unique_ptr<Log> open_stream(Url url, StreamPosition from, StreamOptions options,
                                 std::shared_ptr<StreamLessons> lessons) {
  return std::make_unique<Stream>(std::move(url), from, std::move(options), std::move(lessons));
}

}  // namespace logwake::mongodb
