#include "connectors/mongodb/source/source.h"

#include <algorithm>

#include <fmt/format.h>

#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/check.h"
#include "connectors/mongodb/source/continuity.h"
#include "connectors/mongodb/source/copy.h"
#include "connectors/mongodb/source/names.h"
#include "connectors/mongodb/source/read.h"
#include "connectors/mongodb/source/start.h"
#include "connectors/mongodb/source/stream.h"
#include "core/read_ahead.h"

namespace logwake::mongodb {
namespace {

constexpr std::size_t read_ahead_bytes = 8 << 20;

ClusterTime time_at(std::string_view position) {
  return position.empty() ? 0 : StreamPosition::parse(position).time;
}

class MongoSource final : public Source {
 public:
  MongoSource(const std::string& url, bool snapshot, std::shared_ptr<StreamLessons> lessons)
      : url_{url}, snapshot_{snapshot}, client_{Url{url}}, lessons_{std::move(lessons)} {}

  std::vector<Error> check() override { return check_deployment(client_, url_, snapshot_); }

  std::string identity() override { return identify(client_); }

  bool recognizes(const Acquaintance& earlier) override { return is_same_deployment(client_, earlier); }

  std::vector<Discovered> discover() override {
    if (!snapshot_) await_majority(client_, latest_write(client_));
    std::vector<Discovered> tables;
    for (auto& collection : list_collections(client_)) {
      if (snapshot_) collection.discovered.obstacle.reset();
      tables.push_back(std::move(collection.discovered));
    }
    return tables;
  }

  Position head() override { return snapshot_ ? "" : head_of(client_).text(); }

  bool includes(std::string_view later, std::string_view earlier) const override {
    return time_at(later) >= time_at(earlier);
  }

  CopyPlan split(const Projection& table, int workers) override {
    auto plan = split_collection(client_, table, workers, time_at(head()));
    plan.start = {head()};
    return plan;
  }

  void scan(const Projection& table, const Chunk& chunk, const Position& floor,
            const std::function<bool(const Piece&)>& take) override {
    scan_range(client_, table, chunk, time_at(floor), take);
  }

  void fetch(const Projection& table, std::span<const std::string_view> keys, std::string_view at,
             const std::function<void(const Batch&)>& take) override {
    fetch_documents(client_, table.table, keys, time_at(at), take);
  }

  Position locate(const std::string& start) override { return position_before(client_, start).text(); }

  std::unique_ptr<Log> follow(const Position& from, const Selection& selection, Detail detail) override {
    const auto position = StreamPosition::parse(from);
    require_same_history(client_, position);
    const bool images = std::ranges::any_of(list_collections(client_), [&](const Collection& collection) {
      return collection.keeps_images && selection.includes(collection.discovered.table.name);
    });
    StreamOptions options{.filter = event_filter(selection, client_.database()),
                          .selection = selection,
                          .detail = detail,
                          .images = images};
    return read_ahead(open_stream(Url{url_}, position, std::move(options), lessons_), read_ahead_bytes);
  }

  // The oplog keeps no account of its readers.
  void release(const Position& /*position*/) override {}

 private:
  std::string url_;
  bool snapshot_;
  Client client_;
  std::shared_ptr<StreamLessons> lessons_;
};

}  // namespace

std::string database_of(const std::string& url) {
  auto database = Url{url}.database();
  if (database.empty() || database == "admin" || database == "local" || database == "config") {
    throw Error{
        Remedy::reconfigure,
        database.empty() ? "the MongoDB URL names no database"
                         : fmt::format("the MongoDB URL names '{}', which has no change stream", database),
        "name the one to mirror, as in mongodb://HOST/shop; to sign in elsewhere, add ?authSource=admin"};
  }
  return database;
}

std::function<std::unique_ptr<Source>()> source_factory(const std::string& url, bool snapshot) {
  return [url, snapshot, lessons = std::make_shared<StreamLessons>()] {
    return std::make_unique<MongoSource>(url, snapshot, lessons);
  };
}

}  // namespace logwake::mongodb
