// The tables of Iceberg's SQL catalog, as Java and Python have them. A commit swaps one metadata file for the
// next.

#include <fmt/format.h>
#include <sqlite3.h>

#include "base/file.h"
#include "base/owned_handle.h"
#include "base/pool.h"
#include "base/random_id.h"
#include "connectors/iceberg/catalog/apply_metadata_change.h"
#include "connectors/iceberg/catalog/catalog.h"
#include "connectors/iceberg/catalog/metadata_json.h"

namespace logwake::iceberg {
namespace {

using nlohmann::json;

// A metadata file is named for a UUID, which here begins like its table's.
constexpr std::size_t marking_digits = 19;

constexpr auto create_tables = R"(
  CREATE TABLE IF NOT EXISTS iceberg_tables (
    catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
    metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5) DEFAULT 'TABLE',
    PRIMARY KEY (catalog_name, table_namespace, table_name)))";

constexpr auto create_namespaces = R"(
  CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
    catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL,
    property_value VARCHAR(1000), PRIMARY KEY (catalog_name, namespace, property_key)))";

std::string file_name(const std::string& location, const std::string& uuid, long version) {
  return fmt::format("{}/metadata/{:05}-{}{}.metadata.json", location, version,
                     uuid.substr(0, marking_digits), random_uuid().substr(marking_digits));
}

// A connection to a SQLite file, which it creates if need be.
class Database {
 public:
  explicit Database(std::filesystem::path path) : path_{std::move(path)} {
    constexpr int timeout_ms = 5000;
    sqlite3* handle = nullptr;
    const int status = sqlite3_open(path_.c_str(), &handle);
    handle_.reset(handle);
    checked(status);
    sqlite3_busy_timeout(handle, timeout_ms);
    // A reader who may not write to the folder needs the log's files to be there.
    int persist = 1;
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
    // At FULL, a loss of power can still take back the last commit.
    run("PRAGMA synchronous = EXTRA");
  }

  // The first value of the first row, if there is any.
  std::optional<std::string> run(const char* statement,
                                 std::initializer_list<std::string_view> parameters = {}) {
    sqlite3_stmt* handle = nullptr;
    checked(sqlite3_prepare_v2(handle_.get(), statement, -1, &handle, nullptr));
    const Owned<sqlite3_stmt, sqlite3_finalize> prepared{handle};
    for (int index = 0; const auto parameter : parameters)
      checked(
          sqlite3_bind_text(handle, ++index, parameter.begin(), static_cast<int>(parameter.size()), nullptr));
    std::optional<std::string> first;
    // A write commits only once its statement has been stepped to the end.
    while (checked(sqlite3_step(handle)) == SQLITE_ROW) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(handle, 0));
      if (!first && text != nullptr) first = text;
    }
    return first;
  }

 private:
  int checked(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    const auto cause = fmt::format("the catalog {}: {}", path_.string(), sqlite3_errmsg(handle_.get()));
    if (status == SQLITE_BUSY) throw Error{Remedy::retry, cause, "end the process that keeps it locked"};
    if (status == SQLITE_FULL) throw Error{Remedy::retry, cause, "free some space there"};
    throw Error{Remedy::intervene, cause,
                "check the path, its permissions, and that it is an Iceberg catalog"};
  }

  std::filesystem::path path_;
  Owned<sqlite3, sqlite3_close> handle_;
};

class SqliteCatalog final : public Catalog {
 public:
  explicit SqliteCatalog(const Options& options)
      : path_{options.folder / "catalog.db"},
        root_{options.location},
        storage_{std::make_shared<Storage>(options.s3)},
        databases_{[this] { return std::make_unique<Database>(path_); }} {}

  std::optional<Table> load(const TableName& name, SnapshotScope /*scope*/) override {
    const auto file = file_of(name);
    if (!file) return std::nullopt;
    std::unique_lock lock{mutex_};
    const auto known = known_[name].lock();
    lock.unlock();
    if (known && known->file == *file) return Table{.name = name, .metadata = known, .storage = storage_};
    return table_of(name, read_metadata_file(*storage_, *file).tree(), *file);
  }

  std::optional<Table> reload(const TableName& name) override { return load(name, SnapshotScope::refs); }

  void create(const TableName& name, const TableSchema& schema, int format,
              const Entries& properties) override {
    make_folder(path_.parent_path());
    // So that no reader can hold up a commit, as Java's would for as long as it is connected.
    update("PRAGMA journal_mode = WAL");
    update(create_namespaces);
    update(create_tables);
    update("INSERT OR IGNORE INTO iceberg_namespace_properties VALUES ('logwake', ?, 'exists', 'true')",
           {name.space});
    const auto uuid = random_uuid();
    const auto location = location_under(root_, name);
    const auto file = file_name(location, uuid, 0);
    storage_->write(file, first_metadata(uuid, location, schema, format, properties).dump());
    if (!update(R"(
      INSERT OR IGNORE INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location)
      VALUES ('logwake', ?, ?, ?) RETURNING 1)",
                {name.space, name.name, file}))
      storage_->remove(file);
  }

  std::optional<Table> commit(const Table& table, const MetadataChange& change) override {
    while (const auto old_file = file_of(table.name)) {
      auto stored = read_metadata_file(*storage_, *old_file);
      json& metadata = stored.tree();
      const auto old = *old_file == table.metadata->file ? table : table_of(table.name, metadata, *old_file);
      if (!apply_change(metadata, *old.metadata, change)) break;
      const auto version = std::strtol(old_file->c_str() + old_file->rfind('/') + 1, nullptr, 10);
      const auto file = file_name(old.metadata->location, old.metadata->uuid, version + 1);
      storage_->write(file, metadata.dump());
      if (update(R"(
        UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = metadata_location
        WHERE catalog_name = 'logwake' AND table_namespace = ? AND table_name = ? AND metadata_location = ? RETURNING 1)",
                 {file, table.name.space, table.name.name, *old_file})) {
        auto committed = table_of(table.name, metadata, file);
        remove_unlogged(*old.metadata, *committed.metadata);
        return committed;
      }
      storage_->remove(file);
    }
    return std::nullopt;
  }

  void drop(const TableName& name) override {
    update(
        "DELETE FROM iceberg_tables WHERE catalog_name = 'logwake' AND table_namespace = ? AND table_name = "
        "?",
        {name.space, name.name});
  }

 private:
  // Threads take turns here, as SQLite's own wait for its lock is not fair. True if a row was returned.
  bool update(const char* statement, std::initializer_list<std::string_view> parameters = {}) {
    const std::scoped_lock lock{update_mutex_};
    return databases_.lease()->run(statement, parameters).has_value();
  }

  std::optional<std::string> file_of(const TableName& name) {
    if (!std::filesystem::exists(path_)) return std::nullopt;
    const auto database = databases_.lease();
    if (!database->run("SELECT 1 FROM sqlite_schema WHERE name = 'iceberg_tables'")) return std::nullopt;
    return database->run(R"(
      SELECT metadata_location FROM iceberg_tables
      WHERE catalog_name = 'logwake' AND table_namespace = ? AND table_name = ?)",
                         {name.space, name.name});
  }

  Table table_of(const TableName& name, const json& metadata, const std::string& file) {
    const auto read = std::make_shared<const Metadata>(read_metadata(metadata, file));
    const std::scoped_lock lock{mutex_};
    known_[name] = read;
    return {.name = name, .metadata = read, .storage = storage_};
  }

  void remove_unlogged(const Metadata& old, const Metadata& now) const {
    if (now.property("write.metadata.delete-after-commit.enabled") != "true") return;
    for (const auto& file : old.earlier_files) {
      if (!now.earlier_files.contains(file) && is_own_metadata(file, now.uuid)) storage_->remove(file);
    }
  }

  std::filesystem::path path_;
  std::string root_;
  std::shared_ptr<Storage> storage_;
  Pool<Database> databases_;
  std::mutex update_mutex_;
  std::mutex mutex_;
  std::map<TableName, std::weak_ptr<const Metadata>> known_;
};

}  // namespace

std::unique_ptr<Catalog> sqlite_catalog(const Options& options) {
  return std::make_unique<SqliteCatalog>(options);
}

bool is_own_metadata(std::string_view file, const std::string& table_uuid) {
  const auto name = file.substr(file.rfind('/') + 1);
  return name.ends_with(".metadata.json") && name.contains("-" + table_uuid.substr(0, marking_digits)) &&
         !name.contains(table_uuid);
}

}  // namespace logwake::iceberg
