#pragma once

#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/iceberg/options.h"

namespace Aws::S3 {  // NOLINT(readability-identifier-naming)
class S3Client;
}
namespace arrow::fs {
class FileSystem;
struct S3Options;
}  // namespace arrow::fs

namespace logwake::iceberg {

// Reads, writes and deletes objects, each in one request. Arrow's client takes two to read and three to
// delete, clears a buffer of 10 MiB for each file that it writes, and cannot ask for encryption. Paths start
// with the bucket.
class ObjectClient {
 public:
  static constexpr int most_connections = 16;

  ObjectClient(const arrow::fs::S3Options& options, std::optional<Encryption> encryption);

  // Empty if there is no such object. `range` is as in HTTP's header, or empty for the whole.
  std::optional<std::string> get(const std::string& path, const std::string& range) const;
  void put(const std::string& path, const std::shared_ptr<std::iostream>& body) const;
  void remove(const std::string& path) const;

  // The names of the objects right in a folder. It shares the connections of the other requests.
  std::vector<std::string> list(const std::string& folder) const;

 private:
  std::shared_ptr<Aws::S3::S3Client> client_;
  std::optional<Encryption> encryption_;
};

struct S3Client {
  std::shared_ptr<arrow::fs::FileSystem> files;
  std::shared_ptr<arrow::fs::FileSystem> files_with_customer_key;  // Null if there is no such key.
  ObjectClient objects;
};

// One client serves all that have the same access.
std::shared_ptr<const S3Client> s3_client(const S3Access& access);

// Fills in the keys that AWS's tools would find, unless `access` has its own.
S3Access with_keys(S3Access access);

}  // namespace logwake::iceberg
