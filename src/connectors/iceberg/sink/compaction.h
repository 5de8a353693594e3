#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "connectors/iceberg/sink/compaction_plan.h"
#include "connectors/iceberg/sink/data_writer.h"
#include "connectors/iceberg/sink/open_table.h"

namespace logwake::iceberg {

// Small files pile up while one runs.
inline constexpr std::int64_t max_compaction_bytes = 4 * target_file_bytes;

// Merges some of a table's files, while the table goes on changing.
class Compaction {
 public:
  Compaction(Workshop& workshop, std::shared_ptr<const Contents> contents, Activity activity);

  const TableName& table() const { return contents_->table().name; }
  const std::string& born() const { return born_; }
  std::int64_t bytes() const { return bytes_; }  // To be read. None if there is nothing to do.

  void run(const std::stop_token& stop);

  // The rows that have died since it began die in the new files too.
  Edit finish(OpenTable& table) const;

 private:
  struct Merge {
    std::vector<FileRows> sources;  // With the rows that were left out.
    Written result;
  };

  Workshop* workshop_;
  std::shared_ptr<const Contents> contents_;
  std::string born_;
  std::vector<Merge> merges_;
  std::int64_t bytes_ = 0;
};

}  // namespace logwake::iceberg
