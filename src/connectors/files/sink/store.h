#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/file.h"
#include "connectors/files/sink/commit_record.h"
#include "connectors/files/sink/journal.h"

namespace logwake::files {

// One pipeline's own files, under `.logwake`:
//
//   pipelines/NAME/writer-OWNER-RANDOM/journal.json
//   pipelines/NAME/requests/...
//   pipelines/NAME/workspace/...
//   tables/FOLDER                                      holds the name of the pipeline that it belongs to
//
// To recover is to rename the writer's folder. An older writer commits and makes new files only by way of
// its folder's old name, so it can do neither, and no lock is needed that a frozen process could hold. It can
// still append to a journal that it has open, so recovery starts a new one.
class Store {
 public:
  Store(const std::filesystem::path& root, const std::string& pipeline);

  const std::string& pipeline() const { return pipeline_; }

  std::filesystem::path workspace() const;

  // Shows the record as last committed, by whichever writer.
  void read(const std::function<void(const CommitRecord&)>& look) const;
  StoredProgress progress() const;

  CommitRecord recover(const PipelineClaim& claim);
  void require_current() const;
  void commit(const RecordChanges& changes);

  // Commits the entries, with the tails and folders in which `record` differs from what is stored.
  void commit(const CommitRecord& record, const EntryChanges& entries);
  bool forget() const;

  // Makes an empty file, unless it exists or this writer has been replaced.
  void make_file(const std::filesystem::path& path) const;

  // Puts a new file with the first `bytes` of this one in its place, unless this writer has been replaced.
  void replace_with_prefix(const std::filesystem::path& path, std::size_t bytes) const;

  std::optional<std::string> owner_of(const std::string& folder) const;
  bool is_same_folder(const std::string& first, const std::string& second) const;
  void own(const std::string& folder) const;

  void request(const std::string& key, const std::string& value) const;
  Entries next_request() const;
  void remove_request(const std::string& key) const;

 private:
  void write_journal(const std::function<void(const std::filesystem::path&)>& write);
  std::optional<std::filesystem::path> find_writer() const;
  std::vector<std::filesystem::path> owned_tables() const;
  std::filesystem::path request_path(const std::string& key) const;
  void make_first_writer(const std::filesystem::path& name, const std::string& owner) const;

  std::string pipeline_;
  std::filesystem::path tables_;
  std::filesystem::path folder_;
  std::filesystem::path writer_;
  mutable std::mutex journal_mutex_;
  mutable Journal journal_;
  std::optional<File> presence_;  // Locked for as long as this writer runs, and holds its heartbeat.
  std::jthread heartbeat_;
};

}  // namespace logwake::files
