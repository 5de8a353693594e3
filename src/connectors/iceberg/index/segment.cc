#include "connectors/iceberg/index/segment.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <ranges>

#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "formats/stable_hash.h"

namespace logwake::iceberg {
namespace {

constexpr std::size_t max_key_bytes = 12 << 20;
constexpr std::size_t page_bytes = 4096;
constexpr std::size_t large_run = 1 << 14;

// The start of a run. The entries, the starts and the keys follow, padded to a multiple of 8 bytes.
struct Header {
  std::uint64_t checksum = 0;  // Of all that follows it in the run.
  std::uint32_t rows = 0;
  std::uint32_t key_bytes = 0;
  std::uint32_t least = 0;
  std::uint32_t greatest = 0;

  std::size_t run_bytes() const { return (sizeof(Header) + (rows * 12UZ) + 4 + key_bytes + 7) / 8 * 8; }
};

template <typename Value>
std::string_view as_bytes(std::span<Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::uint64_t checksum_of(std::string_view run) {
  run.remove_prefix(sizeof(Header::checksum));
  return stable_hash(run);
}

SortedRun run_in(std::string_view bytes, const Header& header, std::uint32_t first_row) {
  SortedRun run{.first_row = first_row};
  run.entries = {reinterpret_cast<const std::uint64_t*>(bytes.begin() + sizeof header), header.rows};
  run.starts = {reinterpret_cast<const std::uint32_t*>(std::to_address(run.entries.end())), header.rows + 1};
  run.keys = {reinterpret_cast<const char*>(std::to_address(run.starts.end())), header.key_bytes};
  run.least = run.key(header.least);
  run.greatest = run.key(header.greatest);
  return run;
}

// Hashes are spread evenly, so their top bits place each among a few others. That saves most comparisons.
std::vector<std::uint64_t> sort_hashes(std::span<const std::uint64_t> hashes) {
  const int bits = std::bit_width((hashes.size() / 4) | 1);
  std::vector<std::uint32_t> places(std::size_t{1} << bits);
  for (const auto hash : hashes) ++places[hash >> (64 - bits)];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
  std::vector<std::uint64_t> sorted(hashes.size());
  for (const auto hash : hashes) sorted[places[hash >> (64 - bits)]++] = hash;
  for (std::uint32_t start = 0; const auto end : places)
    std::sort(sorted.begin() + std::exchange(start, end), sorted.begin() + end);
  return sorted;
}

}  // namespace

void SortedRun::release_memory() const {
  if (entries.size() < large_run) return;
  const auto* start = reinterpret_cast<const char*>(entries.data());
  start -= reinterpret_cast<std::uintptr_t>(start) % page_bytes;
  madvise(const_cast<char*>(start), static_cast<std::size_t>(keys.end() - start), MADV_DONTNEED);
}

void SegmentWriter::add(std::string_view key) {
  entries_.push_back((stable_hash(key) << SortedRun::index_bits) | entries_.size());
  starts_.push_back(static_cast<std::uint32_t>(keys_.size()));
  keys_ += key;
  if (entries_.size() == 1U << SortedRun::index_bits || keys_.size() >= max_key_bytes) end_run();
}

void SegmentWriter::end_run() {
  if (entries_.empty()) return;
  Header header{.rows = static_cast<std::uint32_t>(entries_.size()),
                .key_bytes = static_cast<std::uint32_t>(keys_.size())};
  starts_.push_back(header.key_bytes);
  entries_ = sort_hashes(entries_);
  const SortedRun run{.starts = starts_, .keys = keys_};
  const auto [least, greatest] = std::ranges::minmax(std::views::iota(0U, header.rows), {},
                                                     [&](std::uint32_t index) { return run.key(index); });
  header.least = least;
  header.greatest = greatest;

  std::string bytes;
  bytes.reserve(header.run_bytes());
  bytes.append(as_bytes(std::span{&header, 1}))
      .append(as_bytes(std::span{entries_}))
      .append(as_bytes(std::span{starts_}));
  bytes.append(keys_).resize(header.run_bytes());
  header.checksum = checksum_of(bytes);
  std::memcpy(bytes.data(), &header, sizeof header);
  make_folder(path_.parent_path());
  File{path_, O_WRONLY | O_CREAT}.write(std::exchange(written_, written_ + bytes.size()), bytes);
  entries_ = std::vector<std::uint64_t>{};
  starts_ = std::vector<std::uint32_t>{};
  std::string{}.swap(keys_);
}

std::filesystem::path SegmentWriter::finish() {
  end_run();
  return path_;
}

std::optional<Segment> Segment::open(const std::filesystem::path& path, Trust trust) {
  const auto file = File::open_existing(path, O_RDONLY);
  const auto size = file ? file->size() : 0;
  if (!file || size == 0) return std::nullopt;
  Segment segment;
  segment.mapping_ = file->map();
  for (std::string_view rest{segment.mapping_.get(), size}; !rest.empty();) {
    Header header;
    if (rest.size() < sizeof header) return std::nullopt;
    std::memcpy(&header, rest.begin(), sizeof header);
    if (rest.size() < header.run_bytes()) return std::nullopt;
    const auto bytes = std::exchange(rest, rest.substr(header.run_bytes())).substr(0, header.run_bytes());
    if (trust == Trust::checksums && header.checksum != checksum_of(bytes)) return std::nullopt;
    segment.runs_.push_back(run_in(bytes, header, static_cast<std::uint32_t>(segment.rows_)));
    segment.runs_.back().release_memory();
    segment.rows_ += header.rows;
  }
  return segment;
}

}  // namespace logwake::iceberg
