#include "connectors/mongodb/source/copy.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <vector>

#include <absl/strings/escaping.h>

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/filter/translate.h"
#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/cluster_time.h"
#include "connectors/mongodb/source/fetch.h"
#include "connectors/mongodb/source/native_query.h"
#include "formats/bson/key.h"

namespace logwake::mongodb {
namespace {

constexpr std::int64_t min_chunk_rows = 10'000;
constexpr std::int64_t chunks_per_worker = 4;
constexpr std::int64_t samples_per_chunk = 25;
constexpr int sample_attempts = 3;
// A filter can keep the server silent for a whole chunk, and the log waits meanwhile.
constexpr std::int64_t filtered_chunk_rows = 500'000;
constexpr std::int64_t max_chunks = 10'000;

// Small, because nothing is known yet of the documents' size.
constexpr std::size_t first_scan_batch = 32;

// Bounds are keys, which keep their BSON type. An empty one is open.
struct Range {
  std::string from;
  std::string below;
  bool from_is_copied = false;

  static Range decode(const Chunk& chunk) {
    std::string bytes;
    if (!absl::Base64Unescape(chunk, &bytes) || !bson::Document::is_well_formed(bytes)) {
      throw Error{Remedy::intervene, "the stored progress holds a chunk that is no range of ids",
                  "drop its table in the sink, and Logwake will copy it afresh"};
    }
    const bson::Document stored{bytes};
    return {.from = std::string{stored.at("from").binary().bytes},
            .below = std::string{stored.at("below").binary().bytes},
            .from_is_copied = stored.flag("from_is_copied")};
  }

  Chunk encode() const {
    return absl::Base64Escape(bson::Builder{"from", bson::Binary{.bytes = from}}
                                  .add("below", bson::Binary{.bytes = below})
                                  .add("from_is_copied", from_is_copied)
                                  .view()
                                  .bytes());
  }
};

// The filter runs under the collection's own collation, which the bounds of a range need.
Filter filter_for(Client& client, const ReadRequest& request) {
  Filter native{.query = std::string{native_filter(request).view().bytes()}};
  if (!request.filter) return native;
  const auto found = find_collection(client, request.table);
  const bool is_simple = found && found->collation == Collation::simple;
  return Filter::all_of({native, translate(*request.filter, {.collation = is_simple ? Collation::simple
                                                                                    : Collation::unknown})});
}

// A table with no key has no place to resume from, so its whole chunk remains until the scan ends.
void scan_whole(Client& client, const ReadRequest& request, const bson::Builder& arguments,
                const Chunk& chunk, ClusterTime floor, const std::function<bool(const Piece&)>& take) {
  const SourceTable& table = request.table;
  for (const auto cursor = read_collection(client, table, "find", arguments, floor); cursor;
       cursor->advance()) {
    cursor->limit_next_batch(request.piece_rows);
    const auto rest = cursor->exhausted() ? std::nullopt : std::optional{chunk};
    if (!take({.rows = CursorBatcher{table}.take(*cursor), .rest = rest}) || !rest) return;
  }
}

// `max` is exclusive and defaults to MaxKey, so the document with that id needs a query of its own.
Batch highest_documents(Client& client, const ReadRequest& request, ClusterTime floor) {
  const auto arguments = bson::Builder{"filter", native_filter(request).add("_id", bson::MaxKey{})}.add(
      "projection", native_projection(request));
  const auto cursor = read_collection(client, request.table, "find", arguments, floor);
  return cursor ? CursorBatcher{request.table}.take(*cursor) : BatchBuilder{request.table}.finish();
}

std::string id_of(const Change& row) { return bson::id_key_of(row.key); }

// Shards are read at different moments, so a document that moves between them can seem to be two. Documents
// that share an id are therefore read again from a snapshot.
Batch with_duplicate_ids_reread(Client& client, const ReadRequest& request, Batch rows) {
  if (request.table.key_paths.empty()) return rows;
  const auto changes = rows.changes();
  std::set<std::string> shared;
  for (const auto& [one, next] : changes | std::views::pairwise) {
    if (bson::Document{one.key}.first().bytes() == bson::Document{next.key}.first().bytes())
      shared.insert(id_of(one));
  }
  if (shared.empty()) return rows;
  BatchBuilder confirmed{request.table, rows.bytes()};
  for (const auto& row : changes) {
    if (!shared.contains(id_of(row))) confirmed.append(row);
  }
  fetch_documents(client, request, std::vector<std::string_view>{std::from_range, shared},
                  StreamPosition{.time = latest_write(client)}.text(), [&](const Batch& found) {
                    for (const auto& row : found.changes()) confirmed.append(row);
                  });
  return confirmed.finish();
}

// `$sample` gives up if it keeps drawing the same documents: by chance, or always where the count of
// documents is far too high. Null then, as for a collection that is gone.
std::unique_ptr<Cursor> try_sample(Client& client, const SourceTable& table, const bson::Builder& arguments,
                                   ClusterTime floor) {
  for (int attempt = 0; attempt < sample_attempts; ++attempt) {
    try {
      return read_collection(client, table, "aggregate", arguments, floor);
    } catch (const CommandError& error) {
      if (error.code() != code::sample_met_duplicates) throw;
    }
  }
  return nullptr;
}

}  // namespace

// The server orders the sample and keeps equal ids together, so the bounds rise strictly.
std::vector<std::string> id_bounds(Client& client, const SourceTable& table, std::int64_t parts,
                                   ClusterTime floor) {
  if (parts < 2) return {"", ""};
  const auto pipeline =
      bson::list(bson::Builder{"$sample", bson::Builder{"size", parts * samples_per_chunk}},
                 bson::Builder{"$bucketAuto", bson::Builder{"groupBy", "$_id"}.add("buckets", parts)});
  const auto arguments =
      bson::Builder{"pipeline", pipeline.array()}.add("cursor", bson::Builder{"batchSize", parts});
  const auto cursor = try_sample(client, table, arguments, floor);
  std::vector<std::string> bounds{""};
  bson::KeyBuilder keys;
  for (const auto& bucket : cursor ? cursor->batch() : bson::Document{}) {
    const auto lowest = bucket.document().child("_id").at("min");
    if (bucket.name() != "0" && lowest.type() != BSON_TYPE_MAXKEY) bounds.emplace_back(keys.encode(lowest));
  }
  bounds.emplace_back();
  return bounds;
}

void add_id_range(bson::Builder& arguments, std::string_view from, std::string_view below) {
  const bson::Builder highest{"_id", bson::MaxKey{}};
  arguments.add("hint", bson::Builder{"_id", 1})
      .add("max", below.empty() ? highest.view() : bson::Document{below});
  if (!from.empty()) arguments.add("min", bson::Document{from});
}

CopyPlan split_collection(Client& client, const ReadRequest& request, int workers, ClusterTime floor) {
  const SourceTable& table = request.table;
  // Counting a view would run it.
  if (table.keyless) return {.chunks = {Range{}.encode()}};
  CopyPlan plan{.estimated_rows = client.estimated_count(table.name)};
  auto chunks = std::min(plan.estimated_rows / min_chunk_rows, workers * chunks_per_worker);
  if (request.filter || !request.native.filters.empty())
    chunks = std::max(chunks, std::min(plan.estimated_rows / filtered_chunk_rows, max_chunks));
  for (const auto& [from, below] : id_bounds(client, table, chunks, floor) | std::views::pairwise)
    plan.chunks.push_back(Range{.from = from, .below = below}.encode());
  return plan;
}

void scan_range(Client& client, const ReadRequest& request, const Chunk& chunk, ClusterTime floor,
                const std::function<bool(const Piece&)>& take) {
  const SourceTable& table = request.table;
  auto arguments = bson::Builder{"filter", filter_for(client, request).document()}
                       .add("projection", native_projection(request))
                       .add("batchSize", static_cast<int>(std::min(first_scan_batch, request.piece_rows)));
  if (table.keyless) {
    scan_whole(client, request, arguments, chunk, floor, take);
    return;
  }
  Range range = Range::decode(chunk);
  const bool is_last = range.below.empty();
  add_id_range(arguments, range.from, range.below);

  if (client.is_router()) add_id_order(arguments);

  CursorBatcher batcher{table, range.from_is_copied ? range.from : ""};
  auto cursor = read_collection(client, table, "find", arguments, floor);
  for (; cursor; cursor->advance()) {
    const Batch read = batcher.take(*cursor);
    const Batch rows = with_duplicate_ids_reread(client, request, read);
    if (cursor->exhausted() && !is_last) {
      take({.rows = rows});
      return;
    }
    if (read.size() > 0) {
      range.from = id_of(read.changes().back());
      range.from_is_copied = true;
      if (!take({.rows = rows, .rest = range.encode()}) && !cursor->exhausted()) return;
    }
    if (cursor->exhausted()) break;
    cursor->limit_next_batch(request.piece_rows);
  }
  cursor.reset();
  take({.rows = is_last ? highest_documents(client, request, floor) : BatchBuilder{table}.finish()});
}

}  // namespace logwake::mongodb
