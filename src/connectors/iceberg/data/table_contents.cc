#include "connectors/iceberg/data/table_contents.h"

#include <algorithm>
#include <ranges>

namespace logwake::iceberg {
namespace {

std::string bytes_at(const Table& table, const std::string& path, const NewManifests& written) {
  const auto found = written.find(path);
  return found != written.end() ? found->second : table.storage->read(path);
}

}  // namespace

std::vector<ManifestFile> manifests_of(const Table& table, const Snapshot& snapshot,
                                       const NewManifests& written) {
  return read_manifest_list(bytes_at(table, snapshot.manifest_list, written), snapshot.manifest_list);
}

std::vector<DataFile> files_in(const Table& table, const ManifestFile& manifest,
                               const NewManifests& written) {
  return read_manifest(bytes_at(table, manifest.path, written), manifest,
                       table.metadata->specs.at(manifest.spec));
}

TableContents::TableContents(Table table, const TableContents* earlier, const NewManifests& written)
    : table_{std::move(table)} {
  const Snapshot* snapshot = metadata().current();
  if (snapshot == nullptr) return;
  const Snapshot* before = earlier == nullptr ? nullptr : earlier->metadata().current();
  const auto known = before == nullptr ? std::vector<Manifest>{} : earlier->manifests_;
  if (before != nullptr && before->manifest_list == snapshot->manifest_list) {
    manifests_ = known;
  } else {
    for (auto& manifest_file : manifests_of(table_, *snapshot, written)) {
      const auto same = std::ranges::find_if(known, [&](const Manifest& manifest) {
        return manifest.manifest_file.path == manifest_file.path &&
               manifest.manifest_file.first_row_id == manifest_file.first_row_id;
      });
      auto files =
          same != known.end()
              ? same->files
              : std::make_shared<const std::vector<DataFile>>(files_in(table_, manifest_file, written));
      manifests_.emplace_back(std::move(manifest_file), std::move(files));
    }
  }
  for (const bool deletes : {false, true}) {
    for (const auto& [manifest_file, files] : manifests_) {
      if (manifest_file.has_deletes != deletes) continue;
      for (const auto& file : *files)
        deletes ? attach(file, earlier) : void(data_[file.path] = {.file = &file});
    }
  }
}

void TableContents::attach(const DataFile& deletes, const TableContents* earlier) {
  if (deletes.content == FileContent::equality_deletes) {
    throw Error{Remedy::intervene, table_.name.text() + " has equality deletes, which another engine wrote",
                "have that engine compact them away, and then run 'logwake verify --repair'"};
  }
  if (earlier != nullptr) {
    const std::scoped_lock lock{earlier->mutex_};
    const auto found = earlier->read_.find({deletes.path, deletes.vector_offset});
    if (found != earlier->read_.end()) read_.insert(*found);
  }
  const auto attach_to = [&](const std::string& path) {
    const auto found = data_.find(path);
    if (found != data_.end() && found->second.file->sequence <= deletes.sequence)
      found->second.deletes.push_back(&deletes);
  };
  if (deletes.target.empty()) {
    std::ranges::for_each(*positions_in(deletes) | std::views::keys, attach_to);
  } else {
    attach_to(deletes.target);
  }
}

TableContents::Deletes TableContents::positions_in(const DataFile& deletes) const {
  const DeletesKey key{deletes.path, deletes.vector_offset};
  std::unique_lock lock{mutex_};
  if (const auto found = read_.find(key); found != read_.end()) return found->second;
  lock.unlock();
  auto positions = std::make_shared<const std::map<std::string, Positions>>(read_deletes(table_, deletes));
  lock.lock();
  return read_[key] = std::move(positions);
}

Positions TableContents::dead(std::string_view path) const {
  Positions rows;
  const auto found = data_.find(path);
  if (found == data_.end()) return rows;
  for (const auto* deletes : found->second.deletes)
    rows |= positions_in(*deletes)->at(found->second.file->path);
  return rows;
}

std::int64_t TableContents::dead_rows(const Data& data) const {
  if (data.deletes.size() == 1 && !data.deletes.front()->target.empty()) return data.deletes.front()->rows;
  return static_cast<std::int64_t>(dead(data.file->path).cardinality());
}

std::int64_t TableContents::live_rows() const {
  std::int64_t rows = 0;
  for (const auto& data : data_ | std::views::values) rows += data.file->rows - dead_rows(data);
  return rows;
}

}  // namespace logwake::iceberg
