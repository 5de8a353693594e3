#include "connectors/iceberg/sink/lookup.h"

namespace logwake::iceberg {
namespace {

// Probes wait for each other, so that a file's segment is opened once for many of them.
constexpr std::int64_t max_held_keys = 2'000'000;
constexpr std::size_t max_probes = 1000;

}  // namespace

Probe& Lookup::add_probe(Segment keys) {
  if (held_keys_ > max_held_keys || probes_.size() == max_probes) run();
  held_keys_ += keys.rows();
  return probes_.emplace_back(Probe{std::move(keys), key_.is_unique}, files_.size()).first;
}

void Lookup::add_keys(const std::filesystem::path& segment) {
  add_probe(reopen(segment));
  std::filesystem::remove(segment);
}

void Lookup::add_file(const DataFile& file, bool with_its_keys) {
  if (with_its_keys)
    add_probe(index_.of(base_.table(), file, key_)).strike_itself(edit_.remover(base_, file));
  files_.push_back(file);
}

void Lookup::run() {
  for (std::size_t i = 0; !probes_.empty() && i < probes_.back().second; ++i) {
    const auto segment = index_.of(base_.table(), files_[i], key_);
    const auto remove = edit_.remover(base_, files_[i]);
    for (auto& [probe, reach] : probes_) {
      if (i < reach) probe.strike(segment, remove);
    }
  }
  probes_.clear();
  held_keys_ = 0;
}

}  // namespace logwake::iceberg
