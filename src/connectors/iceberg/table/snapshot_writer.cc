#include "connectors/iceberg/table/snapshot_writer.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace logwake::iceberg {
namespace {

constexpr std::size_t max_entries = 2000;
constexpr std::size_t small_manifest = max_entries / 2;
constexpr std::ptrdiff_t max_small_manifests = 4;

// A snapshot's summary, which engines take their statistics from.
class Summary {
 public:
  void count(const std::string& what, const DataFile& file) {
    const bool is_data = file.content == FileContent::data;
    const auto& prefix = is_data && what == "removed" ? "deleted" : what;
    counts_[prefix + (is_data ? "-data-files" : "-delete-files")] += 1;
    counts_[prefix + (is_data ? "-records" : "-position-deletes")] += file.rows;
    counts_[what + "-files-size"] += file.is_vector() ? file.vector_bytes : file.bytes;
  }

  Entries finish(const Edit& edit) const {
    const bool removes = counts_.contains("deleted-data-files") || counts_.contains("added-delete-files");
    Entries summary{{"operation", "append"}, {name_floor_property, edit.name_floor}};
    if (removes) summary["operation"] = counts_.contains("added-data-files") ? "overwrite" : "delete";
    if (edit.compacts) summary["operation"] = "replace";
    for (const auto& [name, count] : counts_) summary[name] = std::to_string(count);
    return summary;
  }

 private:
  std::map<std::string, std::int64_t> counts_{{"total-data-files", 0},       {"total-delete-files", 0},
                                              {"total-records", 0},          {"total-position-deletes", 0},
                                              {"total-equality-deletes", 0}, {"total-files-size", 0}};
};

class SnapshotWriter {
 public:
  SnapshotWriter(WriteContext& context, const TableContents& base, const Edit& edit)
      : context_{context}, base_{base}, edit_{edit}, layout_{edit.layout.value_or(base.metadata().layout)} {
    new_snapshot_.schema_id = metadata().id_for(layout_.schema);
  }

  WrittenSnapshot run() && {
    choose_files();
    for (const auto& file : added_) {
      groups_[{file.content != FileContent::data, file.spec}].emplace_back(EntryStatus::added, &file);
      summary_.count("added", file);
      summary_.count("total", file);
    }
    for (const auto& manifest : base_.manifests()) carry_over(manifest);
    for (const auto& [group, entries] : groups_) write_manifests(group.second, entries);

    const auto list = write_manifest_list(manifest_files_, new_snapshot_);
    const auto path = context_.new_file(metadata(), "metadata", ".avro");
    store(path, list.bytes);
    MetadataChange change{metadata()};
    if (edit_.layout) change.set_layout(layout_);
    change.add_snapshot(new_snapshot_, path, list.numbered_rows, summary_.finish(edit_));
    return {.change = std::move(change), .manifests = std::move(written_)};
  }

 private:
  const Metadata& metadata() const { return base_.metadata(); }

  void store(const std::string& path, std::string bytes) {
    base_.table().storage->write(path, written_[path] = std::move(bytes));
  }

  void choose_files() {
    std::vector<FileRows> dead;
    for (auto& file : edit_.files(base_)) {
      const auto old = base_.data().find(file.path);
      const bool loses_rows = edit_.deletions.contains(file.path);
      if (loses_rows) dead.emplace_back(file, edit_.dead(base_, file));
      if (old == base_.data().end()) {
        added_.push_back(std::move(file));
        continue;
      }
      kept_.insert(old->second.file);
      if (!loses_rows) kept_.insert_range(old->second.deletes);
    }
    const auto locate = [&](std::string_view suffix) {
      return context_.new_file(metadata(), "data", suffix);
    };
    added_.append_range(write_deletes(base_.table(), dead, locate, context_.scratch()));
  }

  bool is_crowded(const Manifest& manifest) const {
    const auto is_like_it = [&](const Manifest& other) {
      return other.files->size() < small_manifest &&
             other.manifest_file.spec == manifest.manifest_file.spec &&
             other.manifest_file.has_deletes == manifest.manifest_file.has_deletes;
    };
    return is_like_it(manifest) &&
           std::ranges::count_if(base_.manifests(), is_like_it) >= max_small_manifests;
  }

  void carry_over(const Manifest& manifest) {
    const auto& [manifest_file, files] = manifest;
    const auto is_kept = [&](const DataFile& file) { return kept_.contains(&file); };
    for (const auto& file : *files) summary_.count(is_kept(file) ? "total" : "removed", file);
    if (files->empty()) return;
    const bool is_cleaned = edit_.cleans_manifests && manifest_file.lists_removed_files;
    if (std::ranges::all_of(*files, is_kept) && !is_crowded(manifest) && !is_cleaned) {
      manifest_files_.push_back(manifest_file);
      return;
    }
    for (const auto& file : *files)
      groups_[{manifest_file.has_deletes, manifest_file.spec}].emplace_back(
          is_kept(file) ? EntryStatus::existing : EntryStatus::deleted, &file);
  }

  void write_manifests(int spec_id, std::span<const ManifestEntry> entries) {
    const Spec& spec = spec_id == layout_.spec.id ? layout_.spec : metadata().specs.at(spec_id);
    // Readers fail on a manifest whose spec has lost a column, even if all that it says is that files went.
    const bool is_readable = spec.fits(layout_.schema.fields);
    if (!is_readable && std::ranges::all_of(entries, [](const ManifestEntry& entry) {
          return entry.status == EntryStatus::deleted;
        }))
      return;
    for (const auto& part : entries | std::views::chunk(max_entries)) {
      auto manifest =
          write_manifest(context_.new_file(metadata(), "metadata", "-m0.avro"), part,
                         is_readable ? layout_.schema : last_schema_for(spec), spec, new_snapshot_);
      store(manifest.manifest_file.path, std::move(manifest.bytes));
      manifest_files_.push_back(std::move(manifest.manifest_file));
    }
  }

  const TableSchema& last_schema_for(const Spec& spec) const {
    for (const auto& schema : metadata().schemas | std::views::values | std::views::reverse) {
      if (spec.fits(schema.fields)) return schema;
    }
    throw unreadable(metadata().file,
                     std::invalid_argument{"it is partitioned by a column that it never had"});
  }

  WriteContext& context_;
  const TableContents& base_;
  const Edit& edit_;
  TableLayout layout_;
  NewSnapshot new_snapshot_ = next_snapshot(metadata());
  std::vector<DataFile> added_;
  std::set<const DataFile*> kept_;
  std::map<std::pair<bool, int>, std::vector<ManifestEntry>>
      groups_;  // By whether they are deletes, and by spec.
  std::vector<ManifestFile> manifest_files_;
  NewManifests written_;
  Summary summary_;
};

}  // namespace

WrittenSnapshot write_snapshot(WriteContext& context, const TableContents& base, const Edit& edit) {
  return SnapshotWriter{context, base, edit}.run();
}

}  // namespace logwake::iceberg
