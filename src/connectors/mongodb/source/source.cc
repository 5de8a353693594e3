#include "connectors/mongodb/source/source.h"

#include <algorithm>

#include <fmt/format.h>

#include "connectors/kit/document_log_reader.h"
#include "connectors/kit/read_ahead.h"
#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/check.h"
#include "connectors/mongodb/source/cluster_time.h"
#include "connectors/mongodb/source/continuity.h"
#include "connectors/mongodb/source/copy.h"
#include "connectors/mongodb/source/fetch.h"
#include "connectors/mongodb/source/namespaces.h"
#include "connectors/mongodb/source/native_query.h"
#include "connectors/mongodb/source/poll.h"
#include "connectors/mongodb/source/position.h"
#include "connectors/mongodb/source/sharding.h"
#include "connectors/mongodb/source/start_at.h"
#include "connectors/mongodb/source/stream.h"
#include "formats/bson/from_json.h"
#include "formats/ephemeral_cipher.h"
#include "model/source_extensions.h"

namespace logwake::mongodb {
namespace {

using Read = SourceOptions::Read;

constexpr std::size_t read_ahead_bytes = 8 << 20;

class MongoSource final : public Source,
                          public TableScanner,
                          public BulkPlanner,
                          public Seekable,
                          public PointInTimeReader,
                          public RestoreDetector,
                          public AccessChecker,
                          public NativeFilter,
                          public FieldSampler,
                          public IndexSource,
                          public Pollable,
                          public InstanceIdentity {
 public:
  // Polling has no position to read from, so of two secondaries the later one read could be the older.
  MongoSource(SourceOptions options, std::shared_ptr<StreamAdjustments> adjustments)
      : options_{std::move(options)},
        client_{options_.read == Read::poll ? Url{options_.login}.to_primary() : Url{options_.login}},
        scope_{Scope::of(options_.selection, client_.database())},
        stages_{bson::query_from_json(options_.stages).value_or(bson::Builder{})},
        adjustments_{std::move(adjustments)} {}

  Diagnosis check() override {
    return check_source(client_, options_, {.scope = scope_, .stages = bson::Builder{stages_.view()}});
  }

  std::string instance() override { return client_.instance(); }
  bool reaches(const std::string& space) const override {
    return client_.database().empty() || client_.database() == space;
  }
  std::string identity() override { return identify(client_); }
  bool recognizes(const KnownSource& earlier) override {
    return is_same_deployment(client_, scope_, earlier);
  }

  std::vector<Discovered> discover() override {
    if (follows_log() && !client_.is_router()) await_majority(client_, scope_, latest_write(client_));
    std::vector<Discovered> tables;
    auto listed = list_collections(client_);
    auto keys = shard_keys(client_);
    // A change stream opens only for an account that may read all that it watches.
    const auto readable = follows_log() ? std::vector<Scope>{} : readable_scopes(client_);
    for (auto& collection : listed) {
      auto& found = tables.emplace_back(std::move(collection.discovered));
      const TableName& name = found.table.name;
      found.table.key_paths = keys[name.text()];
      if (options_.read == Read::snapshot) found.obstacle.reset();
      if (!follows_log() && !found.obstacle && options_.selection.includes(name) &&
          std::ranges::none_of(readable, [&](const Scope& scope) { return scope.covers(name); })) {
        found.obstacle = why_unreadable(client_, name);
        found.blocked = found.obstacle.has_value();
      }
      // A collection with a dot in its name can match a pattern that the scope read as DATABASE.COLLECTION.
      if (follows_log() && !scope_.covers(name) && options_.selection.includes(name)) {
        found.obstacle.emplace(Remedy::reconfigure,
                               fmt::format("'{}' can be read as a database and a collection", name.name),
                               fmt::format("write \"{}\" to select that collection", name.text()));
      }
    }
    return tables;
  }

  // An account without `listCollections` is shown only the collections that it has a privilege on.
  std::optional<Error> why_hidden(const TableName& table) override { return why_unreadable(client_, table); }

  Position with_restore_marker(const Position& position) override {
    return with_latest_marker(client_, scope_, StreamPosition::parse(position)).text();
  }

  Position head() override { return follows_log() ? head_of(client_, scope_).text() : ""; }

  bool includes(std::string_view later, std::string_view earlier) const override {
    return time_at(later) >= time_at(earlier);
  }

  CopyPlan split(const ReadRequest& request, int workers) override {
    return std::move(split_all({&request, 1}, workers).begin()->second);
  }

  std::map<std::string, CopyPlan> split_all(std::span<const ReadRequest> requests, int workers) override {
    std::map<std::string, CopyPlan> plans;
    const ClusterTime floor = time_at(head());
    for (const auto& request : requests)
      plans[request.table.id] = split_collection(client_, request, workers, floor);
    const Position start = head();
    for (const auto& request : requests) {
      CopyPlan& plan = plans.at(request.table.id);
      plan.start = {start};
      plan.key_paths = shard_key_of(client_, request.table);
      if (hides(request.table, "_id"))
        std::ranges::transform(plan.chunks, plan.chunks.begin(), encrypt_for_process);
    }
    return plans;
  }

  void scan(const ReadRequest& request, const Chunk& chunk, const Position& floor,
            const std::function<bool(const Piece&)>& take) override {
    const auto range = decrypt_for_process(chunk);
    if (!range) throw StaleChunk{request.table.name};
    const bool hides_ids = hides(request.table, "_id");
    const bool has_stages = !stages_.view().empty();
    const ReadRequest whole{.table = request.table, .piece_rows = request.piece_rows};
    scan_range(client_, has_stages ? whole : request, *range, time_at(floor), [&](const Piece& piece) {
      return take({.rows = has_stages ? through_stages(client_, piece.rows, stages_.view()) : piece.rows,
                   .rest = hides_ids ? piece.rest.transform(encrypt_for_process) : piece.rest});
    });
  }

  void fetch(const ReadRequest& request, std::span<const std::string_view> keys, std::string_view at,
             const std::function<void(const Batch&)>& take) override {
    fetch_documents(client_, request, keys, at, take);
  }

  std::vector<std::optional<std::string>> evaluate(const ReadRequest& request,
                                                   std::span<const std::string_view> documents) override {
    return through_native_query(client_, request, documents);
  }

  std::string describe_indexes(const SourceTable& table) override { return read_index_spec(client_, table); }

  std::vector<std::string> sample(const SourceTable& table) override {
    return sample_documents(client_, table);
  }

  bool has_field(const SourceTable& table, const std::string& path) override {
    return mongodb::has_field(client_, table, path);
  }

  RecentKeys poll(const SourceTable& table, const std::string& cursor) override {
    // Where the cursor's values may not be stored, each process starts at the beginning.
    const bool hides_cursor = hides(table, options_.poll.field) || hides(table, "_id");
    RecentKeys recent = poll_collection(client_, table, decrypt_for_process(cursor), options_.poll);
    if (hides_cursor) recent.cursor = encrypt_for_process(recent.cursor);
    return recent;
  }

  Position locate(const std::string& start) override {
    return position_before(client_, scope_, start).text();
  }

  std::unique_ptr<LogReader> follow(const Position& from, const Selection& selection,
                                    ChangeDetail detail) override {
    const auto position = StreamPosition::parse(from);
    StreamOptions options{.scope = Scope::of(selection, client_.database()),
                          .filter = event_filter(selection),
                          .selection = selection,
                          .detail = detail,
                          .stages = bson::Builder{stages_.view()}};
    require_continuity(client_, options.scope, position);
    auto selected = list_collections(client_);
    std::erase_if(selected,
                  [&](const Collection& each) { return !selection.includes(each.discovered.table.name); });
    options.images = std::ranges::any_of(selected, &Collection::keeps_images);
    options.looks_up =
        !stages_.view().empty() && (!options.images || !std::ranges::all_of(selected, is_sure_of_images));
    auto stream = open_stream(client_.url(), position, std::move(options), adjustments_);
    return std::make_unique<DocumentLogReader>(*this, read_ahead(std::move(stream), read_ahead_bytes), from,
                                               !stages_.view().empty());
  }

  Retention retention(const Position& position, std::chrono::milliseconds /*lag*/) override {
    return {.time_left = time_left_in_oplog(client_, time_at(position))};
  }

 private:
  static bool is_sure_of_images(const Collection& collection) {
    return collection.keeps_images && has_uuid(collection.discovered.table);
  }

  bool hides(const SourceTable& table, const std::string& path) const {
    return leaves_out(options_.selection.options(table.name), path);
  }

  bool follows_log() const { return options_.read == Read::log; }

  SourceOptions options_;
  Client client_;
  Scope scope_;
  bson::Builder stages_;
  std::shared_ptr<StreamAdjustments> adjustments_;
};

}  // namespace

std::string database_of(const std::string& url) {
  auto database = Url{{.url = url}}.database();
  if (!is_internal_database(database)) return database;
  throw Error{
      Remedy::reconfigure, fmt::format("the MongoDB URL names '{}', which holds no data of yours", database),
      "name yours, as in mongodb://HOST/shop, or none for all; to sign in elsewhere, add ?authSource=admin"};
}

SourceFactory source_factory(SourceOptions options) {
  return [options = std::move(options), adjustments = std::make_shared<StreamAdjustments>()] {
    return std::make_unique<MongoSource>(options, adjustments);
  };
}

}  // namespace logwake::mongodb
