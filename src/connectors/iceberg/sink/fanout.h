#pragma once

#include <map>
#include <memory>
#include <vector>

#include "connectors/iceberg/sink/data_writer.h"

namespace logwake::iceberg {

// Writes rows of any partitions into files of the target size, holding no more than `budget` bytes.
class Fanout {
 public:
  Fanout(Workshop& workshop, std::shared_ptr<const Blueprint> blueprint, std::size_t budget = row_group_bytes)
      : workshop_{workshop}, blueprint_{std::move(blueprint)}, budget_{budget} {}

  const Blueprint& blueprint() const { return *blueprint_; }

  void write(const Arrays& rows);
  std::vector<Written> finish();

 private:
  using Partition = std::vector<Literal>;

  void add(const Partition& partition, const Arrays& rows);
  void make_room();
  void close(DataWriter& writer);

  Workshop& workshop_;
  std::shared_ptr<const Blueprint> blueprint_;
  std::size_t budget_;
  std::size_t held_bytes_ = 0;
  std::map<Partition, DataWriter> writers_;
  std::vector<Written> written_;
};

}  // namespace logwake::iceberg
