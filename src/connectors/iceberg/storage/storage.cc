#include "connectors/iceberg/storage/storage.h"

#include <cerrno>
#include <fstream>
#include <sstream>

#include <absl/strings/strip.h>
#include <arrow/buffer.h>
#include <arrow/filesystem/localfs.h>
#include <arrow/util/io_util.h>
#include <fcntl.h>
#include <fmt/format.h>

#include "base/file.h"
#include "base/liveness.h"
#include "base/semaphore.h"
#include "connectors/iceberg/storage/s3.h"

namespace logwake::iceberg {
namespace {

namespace fs = std::filesystem;

// How often vended keys are renewed. AWS's shortest sessions last three times as long.
constexpr std::chrono::minutes renewal{5};

}  // namespace

std::optional<fs::path> on_disk(std::string_view location) {
  if (absl::ConsumePrefix(&location, "file:")) absl::ConsumePrefix(&location, "//");
  return location.starts_with('/') ? std::optional<fs::path>{location} : std::nullopt;
}

void require(const arrow::Status& status, std::string_view action, const std::string& location) {
  if (status.ok()) return;
  errno = arrow::internal::ErrnoFromStatus(status);
  if (errno == ENOENT) throw MissingFile{location};
  if (errno != 0) throw file_error(action, location);
  const auto cause = fmt::format("cannot {} {}: {}", action, location, status.message());
  if (status.IsIOError() && !on_disk(location))
    throw Error{Remedy::retry, cause, "check the bucket, sink.s3 and the rights of its keys"};
  throw Error{Remedy::intervene, cause, "restore the file, or drop its table to have that copied afresh"};
}

Storage::ResolvedPath Storage::locate(const std::string& location) {
  static const auto disk = std::make_shared<arrow::fs::LocalFileSystem>();
  liveness::note_progress();
  if (const auto path = on_disk(location)) return {.system = disk, .path = *path};
  std::string_view path = location;
  if (!absl::ConsumePrefix(&path, "s3://") && !absl::ConsumePrefix(&path, "s3a://")) {
    throw Error{
        Remedy::intervene, fmt::format("{} is neither on disk nor in S3", location),
        "set sink.location to a folder, or to s3://BUCKET/PATH, and drop that file's table in the catalog, "
        "as a table keeps its location; a new pipeline's is in the namespace logwake_pipelines"};
  }
  const std::scoped_lock lock{mutex_};
  if (renew_ && Clock::now() - renewed_ > renewal) {
    access_ = renew_();
    renewed_ = Clock::now();
    s3_ = s3_client(access_);
  }
  if (!s3_) s3_ = s3_client(access_);
  return {.system = s3_->files, .path = std::string{path}, .s3 = s3_};
}

std::shared_ptr<arrow::io::RandomAccessFile> Storage::open(const std::string& location) {
  const auto [system, path, s3] = locate(location);
  if (!s3 || !s3->files_with_customer_key) return checked(system->OpenInputFile(path), "open", location);
  auto file = s3->files_with_customer_key->OpenInputFile(path);
  // S3 refuses a key for a file that was written before the table had one.
  if (!file.ok()) {
    if (auto plain = system->OpenInputFile(path); plain.ok()) return *plain;
  }
  return checked(std::move(file), "open", location);
}

std::string Storage::read_object(const std::string& location, const std::string& range) {
  const auto [system, path, s3] = locate(location);
  if (auto bytes = s3->objects.get(path, range)) return std::move(*bytes);
  throw MissingFile{location};
}

std::string Storage::read(const std::string& location) {
  if (!on_disk(location)) return read_object(location, {});
  const auto file = open(location);
  return checked(file->Read(checked(file->GetSize(), "read", location)), "read", location)->ToString();
}

std::string Storage::read(const std::string& location, std::int64_t offset, std::int64_t bytes) {
  if (!on_disk(location))
    return read_object(location, fmt::format("bytes={}-{}", offset, offset + bytes - 1));
  return checked(open(location)->ReadAt(offset, bytes), "read", location)->ToString();
}

std::vector<std::string> Storage::list(const std::string& folder) {
  const auto [system, path, s3] = locate(folder);
  if (s3) return s3->objects.list(path);
  arrow::fs::FileSelector selector;
  selector.base_dir = path;
  selector.allow_not_found = true;
  std::vector<std::string> names;
  for (const auto& info : checked(system->GetFileInfo(selector), "list", folder)) {
    if (info.IsFile()) names.push_back(info.base_name());
  }
  return names;
}

void Storage::write(const std::string& location, std::string_view bytes) {
  if (on_disk(location)) {
    const auto path = staging(location, {});
    File{path, O_WRONLY | O_CREAT | O_EXCL}.write(0, bytes);
    publish(path, location);
  } else {
    overwrite(location, bytes);
  }
}

void Storage::overwrite(const std::string& location, std::string_view bytes) {
  if (const auto file = on_disk(location)) make_folder(file->parent_path());
  const auto [system, path, s3] = locate(location);
  if (s3) {
    s3->objects.put(path, std::make_shared<std::stringstream>(std::string{bytes}));
    return;
  }
  const auto output = checked(system->OpenOutputStream(path), "write", location);
  require(output->Write(bytes), "write", location);
  require(output->Close(), "write", location);
}

void Storage::publish(const fs::path& staged, const std::string& location) {
  if (on_disk(location)) {
    File{staged, O_WRONLY}.sync();
    sync_folder(staged.parent_path());
    return;
  }
  const auto [system, path, s3] = locate(location);
  const auto body = std::make_shared<std::fstream>(staged, std::ios::in | std::ios::binary);
  if (!*body) throw MissingFile{staged};
  // Long uploads leave connections free for the heartbeat.
  static Semaphore uploads{ObjectClient::most_connections - 4};
  const std::scoped_lock permit{uploads};
  s3->objects.put(path, body);
  fs::remove(staged);
}

fs::path Storage::staging(const std::string& location, const fs::path& scratch) {
  const auto path = on_disk(location).value_or(scratch / fs::path{location}.filename());
  make_folder(path.parent_path());
  return path;
}

void Storage::remove(const std::string& location) {
  const auto [system, path, s3] = locate(location);
  if (s3) {
    s3->objects.remove(path);
    return;
  }
  const auto status = system->DeleteFile(path);
  if (arrow::internal::ErrnoFromStatus(status) != ENOENT) require(status, "delete", location);
}

}  // namespace logwake::iceberg
