#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "connectors/iceberg/data/deletes.h"

namespace logwake::iceberg {

struct Manifest {
  ManifestFile manifest_file;
  std::shared_ptr<const std::vector<DataFile>> files;
};

// The bytes of manifests and manifest lists that have just been written, by path.
using NewManifests = std::map<std::string, std::string>;

// The files of a table's current snapshot. Immutable, so threads can share it.
class TableContents {
 public:
  struct Data {
    const DataFile* file;
    std::vector<const DataFile*> deletes;
  };

  // Reuses the manifests and deletes that `earlier`, which can be null, has read.
  TableContents(Table table, const TableContents* earlier, const NewManifests& written = {});

  const Table& table() const { return table_; }
  const Metadata& metadata() const { return *table_.metadata; }
  const std::vector<Manifest>& manifests() const { return manifests_; }
  const std::map<std::string_view, Data>& data() const { return data_; }  // By path.

  // A file's deleted rows. Empty if the snapshot has no such file.
  Positions dead(std::string_view path) const;
  std::int64_t dead_rows(const Data& data) const;
  std::int64_t live_rows() const;

 private:
  using Deletes = std::shared_ptr<const std::map<std::string, Positions>>;
  using DeletesKey = std::pair<std::string, std::int64_t>;

  void attach(const DataFile& deletes, const TableContents* earlier);
  Deletes positions_in(const DataFile& deletes) const;

  Table table_;
  std::vector<Manifest> manifests_;
  std::map<std::string_view, Data> data_;
  mutable std::mutex mutex_;
  mutable std::map<DeletesKey, Deletes> read_;
};

std::vector<ManifestFile> manifests_of(const Table& table, const Snapshot& snapshot,
                                       const NewManifests& written = {});
std::vector<DataFile> files_in(const Table& table, const ManifestFile& manifest,
                               const NewManifests& written = {});

}  // namespace logwake::iceberg
