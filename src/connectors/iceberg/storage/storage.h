#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "connectors/iceberg/options.h"

namespace arrow {
class Status;
namespace fs {
class FileSystem;
}
namespace io {
class RandomAccessFile;
}
}  // namespace arrow

namespace logwake::iceberg {

struct S3Client;

// Another engine may have just expired the file, so the remedy is to reload the table and retry.
struct MissingFile : Error {
  explicit MissingFile(const std::string& location)
      : Error{Remedy::retry, location + " is gone",
              "restore it, or drop its table to have that copied afresh"} {}
};

std::optional<std::filesystem::path> on_disk(std::string_view location);

void require(const arrow::Status& status, std::string_view action, const std::string& location);

// The value of an arrow::Result.
auto checked(auto result, std::string_view action, const std::string& location) {
  require(result.status(), action, location);
  return std::move(result).ValueUnsafe();
}

// A table's files, on disk or in S3, by the locations that its metadata gives them.
class Storage {
 public:
  // Keys that a catalog hands out expire. `renew` is for those.
  explicit Storage(S3Access access, std::function<S3Access()> renew = {})
      : access_{std::move(access)}, renew_{std::move(renew)} {}

  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& location);
  std::string read(const std::string& location);
  std::string read(const std::string& location, std::int64_t offset, std::int64_t bytes);
  std::vector<std::string> list(const std::string& folder);  // Names of files.

  // These two are durable when they return. A large file is first written at its `staging` path.
  void write(const std::string& location, std::string_view bytes);
  void publish(const std::filesystem::path& staged, const std::string& location);
  static std::filesystem::path staging(const std::string& location, const std::filesystem::path& scratch);

  // In place, and not durably.
  void overwrite(const std::string& location, std::string_view bytes);

  void remove(const std::string& location);

 private:
  struct ResolvedPath {
    std::shared_ptr<arrow::fs::FileSystem> system;
    std::string path;
    std::shared_ptr<const S3Client> s3;  // Null on disk.
  };

  ResolvedPath locate(const std::string& location);
  std::string read_object(const std::string& location, const std::string& range);

  std::mutex mutex_;
  S3Access access_;
  std::function<S3Access()> renew_;
  Clock::time_point renewed_ = Clock::now();
  std::shared_ptr<const S3Client> s3_;
};

}  // namespace logwake::iceberg
