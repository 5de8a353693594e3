#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connectors/iceberg/format/metadata.h"
#include "connectors/iceberg/storage/storage.h"
#include "model/source_table.h"

namespace logwake::iceberg {

class MetadataChange;

// A table as it was when it was loaded.
struct Table {
  TableName name;
  std::shared_ptr<const Metadata> metadata;
  std::shared_ptr<Storage> storage;
  std::optional<TableName> alias;  // What the catalog calls it, if not `name`.
};

// A day of snapshots is most of a table's metadata, and few callers need it.
enum class SnapshotScope : std::uint8_t { refs, whole };

// A catalog takes one table a request, so this many are asked for at once, which hides its distance.
inline constexpr int parallel_requests = 16;

// How often a commit is tried before the pipeline backs off.
inline constexpr int max_conflicts = 8;

inline Error too_many_conflicts(const TableName& table) {
  return {Remedy::retry, "the catalog keeps finding a conflict in " + table.text()};
}

// An Iceberg catalog. Thread-safe.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual std::optional<Table> load(const TableName& name, SnapshotScope scope) = 0;

  // Loads a table that is known to have existed. A lone "not found" can be a gateway's or a replica's, so
  // this throws Remedy::retry unless the catalog confirms it.
  virtual std::optional<Table> reload(const TableName& name) = 0;

  // Creates the namespace too. The catalog chooses the field ids. Does nothing if the table exists.
  virtual void create(const TableName& name, const TableSchema& schema, int format,
                      const Entries& properties) = 0;

  // Empty if the table has changed or gone meanwhile. After an error the outcome is not known.
  virtual std::optional<Table> commit(const Table& table, const MetadataChange& change) = 0;

  // Leaves the table's files in place.
  virtual void drop(const TableName& name) = 0;
};

// Neither catalog does any I/O until it is used.
std::unique_ptr<Catalog> sqlite_catalog(const Options& options);
std::unique_ptr<Catalog> rest_catalog(const Options& options);

// A table's property for the name that it was made for, as `namespace.name`.
inline constexpr auto name_property = "logwake.name";

// Keeps tables apart in a catalog that takes two names for the same, as Glue does `Users` and `users`. The
// first has its plain name there, and a later one an alias that ends in a hash. Callers use the plain names.
std::unique_ptr<Catalog> case_safe(std::unique_ptr<Catalog> catalog);

// A name as part of a location. No reader has to decode it, and different names stay apart.
std::string folder_name(std::string_view name);

std::string location_under(const std::string& root, const TableName& name);

// Whether the SQLite catalog here wrote this file of this table's metadata.
bool is_own_metadata(std::string_view file, const std::string& table_uuid);

}  // namespace logwake::iceberg
