#pragma once

#include <map>
#include <memory>
#include <vector>

#include "connectors/iceberg/write/data_writer.h"

namespace logwake::iceberg {

// Writes rows of any partitions into files of the target size, holding no more than `budget` bytes.
class FanoutWriter {
 public:
  FanoutWriter(WriteContext& context, std::shared_ptr<const WritePlan> plan,
               std::size_t budget = row_group_bytes)
      : context_{context}, plan_{std::move(plan)}, budget_{budget} {}

  const WritePlan& plan() const { return *plan_; }

  void write(const Arrays& rows) {
    hold(rows);
    make_room();
  }

  // The two halves of `write`, for a caller that can free its own copy of the rows between them.
  void hold(const Arrays& rows);
  void make_room();

  std::vector<WrittenFile> finish();

 private:
  using Partition = std::vector<Literal>;

  void add(const Partition& partition, const Arrays& rows);
  void close(DataWriter& writer);

  WriteContext& context_;
  std::shared_ptr<const WritePlan> plan_;
  std::size_t budget_;
  std::size_t held_bytes_ = 0;
  std::map<Partition, DataWriter> writers_;
  std::vector<WrittenFile> written_;
};

}  // namespace logwake::iceberg
