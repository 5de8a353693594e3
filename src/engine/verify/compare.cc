#include "engine/verify/compare.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>

#include "base/run_jobs.h"
#include "engine/copy/throttled_scan.h"
#include "engine/tables/bulk_lookups.h"

namespace logwake {
namespace {

// Each worker joins one partition at a time in memory.
constexpr std::int64_t rows_a_partition = 100'000;
constexpr std::size_t buffer_bytes = 16 << 20;
constexpr std::size_t smallest_block = 2 << 10;
constexpr std::size_t largest_block = 256 << 10;

struct SpilledDigest {
  std::uint64_t digest;
  std::uint64_t ordinal : 56;  // Zero in the source.
  std::uint64_t op : 8;

  using Bytes = std::array<char, 16>;
};

struct Pair {
  std::string source_key;
  std::uint64_t source_digest = 0;
  std::uint64_t sink_digest = 0;
  std::int64_t in_source = 0;
  std::int64_t in_sink = 0;
  std::uint64_t ordinal = 0;  // Of the sink's row that has the last word so far.

  void add_from_sink(const SpilledDigest& spilled, const TableMapping& mapping) {
    const bool removes = static_cast<Op>(spilled.op) == Op::remove;
    if (mapping.keyless || !mapping.only_appends()) {
      in_sink += removes ? -1 : 1;
    } else if (spilled.ordinal >= ordinal) {
      in_sink = removes ? 0 : 1;
      ordinal = spilled.ordinal;
    } else {
      return;
    }
    if (!removes) sink_digest = spilled.digest;
  }
};

void spill_digest(Spill& spill, const RowDigest& row, std::uint64_t ordinal, std::string_view source_key) {
  const SpilledDigest spilled{
      .digest = row.digest, .ordinal = ordinal & ((1ULL << 56U) - 1), .op = std::to_underlying(row.op)};
  const auto bytes = std::bit_cast<SpilledDigest::Bytes>(spilled);
  // Salted, or a partition's keys would crowd together in its hash table.
  spill.add(absl::HashOf(row.key, spill.partitions()) % spill.partitions(),
            {row.key, std::string_view{bytes}, source_key});
}

void join(const Spill& spill, std::size_t partition, const SinkRead& sink, const TableMapping& mapping,
          Comparison& result) {
  absl::flat_hash_map<std::string, Pair> pairs;
  const auto note = [&](Spill::Record record) {
    SpilledDigest::Bytes bytes{};
    std::ranges::copy(record[1], bytes.begin());
    const auto spilled = std::bit_cast<SpilledDigest>(bytes);
    if (spilled.ordinal != 0 && !sink.counts(spilled.ordinal)) return;
    auto& pair = pairs[record[0]];
    if (spilled.ordinal == 0) {
      pair.source_key = record[2];
      pair.source_digest = spilled.digest;
      // A scan can meet a row again that an update has moved.
      pair.in_source = mapping.keyless ? pair.in_source + 1 : 1;
    } else {
      pair.add_from_sink(spilled, mapping);
    }
  };
  for (std::size_t block = 0; block < spill.blocks(partition); ++block) spill.read(partition, block, note);

  using enum Suspect::Verdict;
  for (const auto& [key, pair] : pairs) {
    for (auto n = pair.in_sink; n < pair.in_source; ++n) result.add({missing, key, pair.source_key});
    // Not every sink keeps keys unique. One that has several rows is one suspect.
    const auto extras = mapping.keyless ? pair.in_sink : std::min(pair.in_sink, pair.in_source + 1);
    for (auto n = pair.in_source; n < extras; ++n) result.add({extra, key, {}});
    if (pair.in_source == 1 && pair.in_sink == 1 && pair.source_digest != pair.sink_digest) {
      result.add({different, key, pair.source_key});
    }
  }
}

struct ComparisonPlan {
  explicit ComparisonPlan(const TableSides& sides)
      : request{sides.compiled->filter.scan_request(sides.table)},
        source{sides.source.as<TableScanner>().split(request, sides.settings.workers)},
        rows{std::max(
            source.estimated_rows,
            sides.in_sink ? sides.sink.as<StoredTables>().count(sides.mapping().schema.table, {}).rows : 0)} {
  }

  ReadRequest request;
  CopyPlan source;
  std::int64_t rows;  // Of the larger side, as estimated.
};

Comparison compare_by(const ComparisonPlan& plan, int workers, const TableSides& sides, const Position& floor,
                      const std::stop_token& stop) {
  const auto partitions = static_cast<std::size_t>((plan.rows / rows_a_partition) + 1);
  Spill spill{partitions, std::clamp(buffer_bytes / partitions, smallest_block, largest_block)};

  SinkRead sink;
  const auto read_sink = [&](const std::stop_token& halt) {
    sink = read_digests(sides, nullptr, DigestDepth::rows, halt,
                        [&](const RowDigest& row) { spill_digest(spill, row, row.ordinal, {}); });
  };
  std::atomic<std::int64_t> rows = 0;
  const auto read_source = [&](const Chunk& chunk, const std::stop_token& halt) {
    scan(sides.source, sides.settings, plan.request, chunk, floor, [&](const Piece& piece) {
      std::int64_t count = 0;
      sides.digest_source(piece.rows.changes(), DigestDepth::rows,
                          [&](const RowDigest& row, const Change& change) {
                            spill_digest(spill, row, 0, change.key);
                            ++count;
                          });
      rows += count;
      return !halt.stop_requested();
    });
  };
  run_jobs(plan.source.chunks.size() + 1, workers, stop, [&](std::size_t job, const std::stop_token& halt) {
    job == 0 ? read_sink(halt) : read_source(plan.source.chunks[job - 1], halt);
  });

  Comparison result;
  result.rows = rows;
  run_jobs(partitions, workers, stop, [&](std::size_t partition, const auto& /*halt*/) {
    join(spill, partition, sink, sides.mapping(), result);
  });
  return result;
}

}  // namespace

void Comparison::add(const Suspect& suspect) {
  const char verdict = std::to_underlying(suspect.verdict);
  suspects_->add(suspect.verdict == Suspect::Verdict::extra ? 1 : 0,
                 {std::string_view{&verdict, 1}, suspect.key, suspect.source_key});
}

std::vector<Suspect> Comparison::page(std::size_t index) const {
  std::vector<Suspect> suspects;
  const bool is_extra = index >= suspects_->blocks(0);
  suspects_->read(is_extra ? 1 : 0, is_extra ? index - suspects_->blocks(0) : index,
                  [&](Spill::Record record) {
                    suspects.emplace_back(static_cast<Suspect::Verdict>(record[0].front()),
                                          std::string{record[1]}, std::string{record[2]});
                  });
  return suspects;
}

Comparison common_suspects(const Comparison& earlier, const Comparison& later) {
  absl::flat_hash_map<std::pair<Suspect::Verdict, std::string>, int> counts;
  for (std::size_t page = 0; page < earlier.pages(); ++page) {
    for (const auto& suspect : earlier.page(page)) ++counts[{suspect.verdict, suspect.key}];
  }
  Comparison both;
  both.rows = later.rows;
  for (std::size_t page = 0; page < later.pages(); ++page) {
    for (const auto& suspect : later.page(page)) {
      const auto count = counts.find({suspect.verdict, suspect.key});
      if (count != counts.end() && count->second-- > 0) both.add(suspect);
    }
  }
  return both;
}

Comparison compare(const TableSides& sides, const Position& floor, const std::stop_token& stop) {
  return compare_by(ComparisonPlan{sides}, sides.settings.workers, sides, floor, stop);
}

std::optional<Comparison> compare_if_small(const TableSides& sides, const Position& floor,
                                           const std::stop_token& stop) {
  return unless_refused([&] -> std::optional<Comparison> {
    try {
      const ComparisonPlan plan{sides};
      if (plan.rows <= small_table_rows) return compare_by(plan, 1, sides, floor, stop);
    } catch (const StaleChunk&) {  // NOLINT(bugprone-empty-catch): `compare` meets that too, if it lasts.
    }
    return std::nullopt;
  });
}

}  // namespace logwake
