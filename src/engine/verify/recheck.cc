#include "engine/verify/recheck.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <absl/container/flat_hash_map.h>

namespace logwake {
namespace {

void rewind(const TableSides& sides, RowHistory& history, const Position& position,
            std::span<const Suspect> suspects, std::span<RowPair> pairs, const std::stop_token& stop) {
  std::vector<RowPair> then{std::from_range, pairs};
  absl::flat_hash_map<std::string_view, std::size_t> indexes;
  for (std::size_t i = 0; i < suspects.size(); ++i) indexes[suspects[i].source_key] = i;
  const auto columns = declared_columns(sides.mapping().source_schema);
  const bool is_read = history.read(position, columns, stop, [&](Change change) {
    if (change.op == Op::truncate) {
      for (auto& pair : then) pair.source.reset();
    } else if (const auto found = indexes.find(change.key); found != indexes.end()) {
      auto& row = then[found->second].source;
      row = change.partial ? pairs[found->second].source : std::nullopt;
      if (change.partial || change.op == Op::remove) return;
      change.op = Op::copy;
      sides.digest_source({change}, DigestDepth::rows,
                          [&](const RowDigest& digest, const Change&) { row = digest; });
    }
  });
  if (is_read) std::ranges::move(then, pairs.begin());
}

// Returns the position that the rows are as of.
Position read_from_sink(const TableSides& sides,
                        const absl::flat_hash_map<std::string_view, RowPair*>& by_key, DigestDepth depth,
                        const std::stop_token& stop) {
  // A changelog's truncates have no key, and count all the same, so it is read whole.
  std::optional<Subset> subset;
  if (!sides.mapping().only_appends()) {
    const std::vector<std::string_view> keys{std::from_range, by_key | std::views::keys};
    subset.emplace(sides.mapping().id_columns(),
                   sides.encoder().as<const KeyEncoder>().from_digest_keys(keys));
  }
  const SinkRead read =
      read_digests(sides, subset ? &*subset : nullptr, depth, stop, [&](const RowDigest& row) {
        const auto found = by_key.find(row.key);
        if (found == by_key.end()) return;
        auto& [source, sink, has_twin] = *found->second;
        has_twin = sink && subset;
        if (!sink || sink->ordinal <= row.ordinal) sink = row;
      });
  for (auto* pair : by_key | std::views::values) {
    auto& sink = pair->sink;
    if (sink && (sink->op == Op::remove || !read.counts(sink->ordinal))) sink.reset();
  }
  return read.position;
}

}  // namespace

std::optional<Suspect::Verdict> RowPair::verdict() const {
  using enum Suspect::Verdict;
  if (has_twin) return extra;
  if (source && sink) return source->digest == sink->digest ? std::nullopt : std::optional{different};
  if (source) return missing;
  return sink ? std::optional{extra} : std::nullopt;
}

bool RowPair::is_same_as(const RowPair& other) const {
  const auto digest = [](const auto& row) { return row ? std::optional{row->digest} : std::nullopt; };
  return digest(source) == digest(other.source) && digest(sink) == digest(other.sink);
}

std::vector<std::string> RowPair::differing_columns() const {
  if (!source || !sink) return {};
  std::map<std::string, std::uint64_t> differing;
  std::ranges::set_symmetric_difference(source->columns, sink->columns,
                                        std::inserter(differing, differing.end()));
  return {std::from_range, differing | std::views::keys};
}

std::vector<RowPair> recheck(const TableSides& sides, std::span<Suspect> suspects, bool as_of_sink,
                             DigestDepth depth, const std::stop_token& stop, RowHistory* history) {
  std::vector<RowPair> pairs(suspects.size());
  absl::flat_hash_map<std::string_view, RowPair*> by_key;
  std::vector<std::string_view> source_keys;
  for (auto [suspect, pair] : std::views::zip(suspects, pairs)) {
    by_key[suspect.key] = &pair;
    if (suspect.source_key.empty()) suspect.source_key = sides.encoder().source_key(suspect.key).value_or("");
    if (!suspect.source_key.empty()) source_keys.emplace_back(suspect.source_key);
  }

  const Position position = read_from_sink(sides, by_key, depth, stop);
  const Position at = as_of_sink && !position.empty() ? position : sides.source.head();
  sides.source.fetch(sides.mapping().read_request(sides.table), source_keys, at, [&](const Batch& batch) {
    sides.digest_source(batch.changes(), depth, [&](const RowDigest& row, const Change&) {
      if (const auto found = by_key.find(row.key); found != by_key.end()) found->second->source = row;
    });
  });
  if (history != nullptr && !position.empty()) rewind(sides, *history, position, suspects, pairs, stop);
  return pairs;
}

}  // namespace logwake
