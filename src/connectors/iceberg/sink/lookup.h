#pragma once

#include <filesystem>
#include <vector>

#include "connectors/iceberg/index/index.h"
#include "connectors/iceberg/sink/edit.h"

namespace logwake::iceberg {

// Finds the rows that new keys replace, and makes them losses of the edit. Keys count for the files that the
// edit had at first, and for those that were added here before them.
class Lookup {
 public:
  Lookup(Index& index, const Contents& base, const Key& key, Edit& edit)
      : index_{index}, base_{base}, key_{key}, edit_{edit}, files_{edit.files(base)} {}

  // It removes the segment's file.
  void add_keys(const std::filesystem::path& segment);
  void add_file(const DataFile& file, bool with_its_keys);

  void run();

 private:
  Probe& add_probe(Segment keys);

  Index& index_;
  const Contents& base_;
  const Key& key_;
  Edit& edit_;
  std::vector<DataFile> files_;
  std::vector<std::pair<Probe, std::size_t>> probes_;  // Each with the number of files that it is for.
  std::int64_t held_keys_ = 0;
};

}  // namespace logwake::iceberg
