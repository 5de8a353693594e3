#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "connectors/files/sink/journal.h"
#include "connectors/files/sink/store.h"
#include "core/file.h"
#include "core/sink.h"

namespace logwake::files {

// One table's numbered files. All but the newest are final, and any of them may be taken away.
class Folder {
 public:
  Folder(const std::filesystem::path& root, const std::string& name) : path_{root / name} {}

  const std::filesystem::path& path() const { return path_; }
  std::vector<std::int64_t> numbers() const;

  // The number of the last file that holds anything, or zero.
  std::int64_t last_filled() const;

  // Cuts away what was appended and not committed.
  void recover(Tail& tail, const Store& store) const;

  // The newest file, to write to from `tail.bytes` on. Moves on to the next if it has been taken.
  File open(Tail& tail, const Store& store) const;

  // Makes the newest file final by starting the next. All of it must be committed.
  void roll(Tail& tail, const Store& store) const;

  // The lines up to `tail`, a page at a time. `after` is a file's number and an offset.
  Page read(const Schema& schema, const Tail& tail, const std::string& after) const;

 private:
  Error not_as_committed(std::int64_t number) const;
  std::filesystem::path file(std::int64_t number) const;

  std::filesystem::path path_;
};

}  // namespace logwake::files
