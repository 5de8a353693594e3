#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "connectors/iceberg/catalog/catalog.h"

namespace logwake::iceberg {

// A table's properties for the number of the last commit that reached it, and that commit's sequence number.
inline constexpr auto commit_property = "logwake.commit";
inline constexpr auto sequence_property = "logwake.sequence";

std::int64_t last_commit(const Metadata& table);

// The version of a table that the pipeline last knew to be right. It is stored with the progress, since the
// table's own metadata can be put back whole. No table matches the default one.
struct Checkpoint {
  std::string uuid;
  std::int64_t commit = 0;
  std::int64_t snapshot = 0;  // These two are zero for a table with no snapshot.
  std::int64_t sequence = 0;

  static Checkpoint of(const Metadata& table);
  static Checkpoint parse(const std::string& text);
  std::string text() const;

  bool operator==(const Checkpoint&) const = default;
};

using Checkpoints = std::map<TableName, Checkpoint>;

// Whether the table may lack one of the pipeline's commits. Other engines' snapshots on top of them do not
// count. Without a checkpoint, only the table's own properties can tell.
bool is_rolled_back(Catalog& catalog, const Table& table, const std::optional<Checkpoint>& checkpoint);

}  // namespace logwake::iceberg
