#include "engine/recheck.h"

#include <ranges>
#include <set>

#include <absl/container/flat_hash_map.h>

#include "engine/sieve.h"

namespace logwake {
namespace {

void rewind(const Sides& sides, Witness& witness, const Position& position, std::span<const Suspect> suspects,
            std::span<Sighting> sightings, const std::stop_token& stop) {
  std::vector<Sighting> then{std::from_range, sightings};
  absl::flat_hash_map<std::string_view, std::size_t> indexes;
  for (std::size_t i = 0; i < suspects.size(); ++i) indexes[suspects[i].source_key] = i;
  const bool told = witness.tell(sides, position, stop, [&](Change change) {
    if (change.op == Op::truncate) {
      for (auto& sighting : then) sighting.source.reset();
    } else if (const auto found = indexes.find(change.key); found != indexes.end()) {
      auto& row = then[found->second].source;
      row = change.partial ? sightings[found->second].source : std::nullopt;
      if (change.partial || change.op == Op::remove) return;
      change.op = Op::copy;
      print_documents(sides.layout, Sieve{sides.layout}.matching({change}), sides.sink.limits(), Depth::rows,
                      [&](const Print& print, const Change&) { row = print; });
    }
  });
  if (told) std::ranges::move(then, sightings.begin());
}

// Returns the position that the rows are as of.
Position look_in_sink(const Sides& sides, const absl::flat_hash_map<std::string_view, Sighting*>& by_key,
                      Depth depth, const std::stop_token& stop) {
  // A changelog's truncates have no key, and count all the same, so it is read whole.
  std::optional<Subset> subset;
  if (!sides.layout.form.only_appends()) {
    const auto columns = sides.layout.id_columns();
    const std::vector<std::string_view> keys{std::from_range, by_key | std::views::keys};
    subset.emplace(columns, key_cells(sides.layout, keys, columns.size()));
  }
  std::uint64_t truncated_at = 0;
  Position position = read_prints(sides, subset ? &*subset : nullptr, depth, stop, [&](const Print& print) {
    if (print.op == Op::truncate) {
      truncated_at = std::max(truncated_at, print.ordinal);
    } else if (const auto found = by_key.find(print.key); found != by_key.end()) {
      auto& [source, sink, has_twin] = *found->second;
      has_twin = sink && subset;
      if (!sink || sink->ordinal <= print.ordinal) sink = print;
    }
  });
  for (auto* sighting : by_key | std::views::values) {
    auto& sink = sighting->sink;
    if (sink && (sink->op == Op::remove || sink->ordinal <= truncated_at)) sink.reset();
  }
  return position;
}

}  // namespace

std::optional<Suspect::Verdict> Sighting::verdict() const {
  using enum Suspect::Verdict;
  if (has_twin) return extra;
  if (source && sink) return source->digest == sink->digest ? std::nullopt : std::optional{different};
  if (source) return missing;
  return sink ? std::optional{extra} : std::nullopt;
}

bool Sighting::is_same_as(const Sighting& other) const {
  const auto digest = [](const auto& print) { return print ? std::optional{print->digest} : std::nullopt; };
  return digest(source) == digest(other.source) && digest(sink) == digest(other.sink);
}

std::vector<std::string> Sighting::differing_columns() const {
  if (!source || !sink) return {};
  std::set<std::string> names;
  for (const auto& [one, other] : {std::pair{&*source, &*sink}, std::pair{&*sink, &*source}}) {
    for (const auto& [name, digest] : one->columns) {
      if (!other->columns.contains(name) || other->columns.at(name) != digest) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

std::vector<Sighting> recheck(const Sides& sides, std::span<Suspect> suspects, bool as_of_sink, Depth depth,
                              const std::stop_token& stop, Witness* witness) {
  std::vector<Sighting> sightings(suspects.size());
  absl::flat_hash_map<std::string_view, Sighting*> by_key;
  std::vector<std::string_view> source_keys;
  for (auto [suspect, sighting] : std::views::zip(suspects, sightings)) {
    by_key[suspect.key] = &sighting;
    if (suspect.source_key.empty()) suspect.source_key = source_key(sides.layout, suspect.key).value_or("");
    if (!suspect.source_key.empty()) source_keys.emplace_back(suspect.source_key);
  }

  const Position position = look_in_sink(sides, by_key, depth, stop);
  const Position at = as_of_sink && !position.empty() ? position : sides.source.head();
  sides.source.fetch(sides.projection(), source_keys, at, [&](const Batch& batch) {
    print_documents(sides.layout, Sieve{sides.layout}.matching(batch.changes()), sides.sink.limits(), depth,
                    [&](const Print& print, const Change&) {
                      if (const auto found = by_key.find(print.key); found != by_key.end())
                        found->second->source = print;
                    });
  });
  if (witness != nullptr && !position.empty()) rewind(sides, *witness, position, suspects, sightings, stop);
  return sightings;
}

}  // namespace logwake
