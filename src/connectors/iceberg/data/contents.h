#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "connectors/iceberg/data/deletes.h"

namespace logwake::iceberg {

struct Manifest {
  Listing listing;
  std::shared_ptr<const std::vector<DataFile>> files;
};

// The files of a table's current snapshot. It never changes, so threads can share it.
class Contents {
 public:
  struct Data {
    const DataFile* file;
    std::vector<const DataFile*> deletes;
  };

  // It reads only what `earlier`, which can be null, has not.
  Contents(Table table, const Contents* earlier);

  const Table& table() const { return table_; }
  const Metadata& metadata() const { return *table_.metadata; }
  const std::vector<Manifest>& manifests() const { return manifests_; }
  const std::map<std::string_view, Data>& data() const { return data_; }  // By path.

  // None for a file that it does not have.
  Positions dead(std::string_view path) const;
  std::int64_t dead_rows(const Data& data) const;
  std::int64_t live_rows() const;

 private:
  using Deletes = std::shared_ptr<const std::map<std::string, Positions>>;
  using DeletesKey = std::pair<std::string, std::int64_t>;

  void attach(const DataFile& deletes, const Contents* earlier);
  Deletes positions_in(const DataFile& deletes) const;

  Table table_;
  std::vector<Manifest> manifests_;
  std::map<std::string_view, Data> data_;
  mutable std::mutex mutex_;
  mutable std::map<DeletesKey, Deletes> read_;
};

std::vector<Listing> manifests_of(const Table& table, const Snapshot& snapshot);
std::vector<DataFile> files_in(const Table& table, const Listing& manifest);

}  // namespace logwake::iceberg
