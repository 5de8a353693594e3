#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/predicate.h"
#include "model/schema.h"
#include "model/selection.h"
#include "model/source_table.h"

namespace logwake {

// The structure of a SQL table, as its catalog tells it. Each row of the table is a tuple of these columns.
struct SourceSchema {
  // A column's id outlives a rename. Unless `has_no_ids`, ids rise and are never used again.
  std::vector<Column> columns;
  std::vector<int> key;  // Empty if it has none.

  std::vector<std::set<int>> unique;  // Sets of columns with no NULL and no duplicate, at any instant.
  std::set<int> replica_identity;     // The log carries the old values of these.
  std::set<int> computed;             // Generated, so the log may lack them.
  std::set<int> unwanted;             // Left out by the user.
  std::set<int> tested;               // Named by the user's `where:`.
  std::set<std::string> parts;        // The ids of its partitions.

  std::set<std::string> ancestors;     // The names of the tables that it inherits from.
  std::set<int> excluded_by_ancestor;  // Left out by the options of an ancestor, and so unwanted here too.

  // The names that its values can hold, such as an enum's labels, each with what it stands for. The source
  // can change such a name with no row in the log, and only the source can read these.
  std::map<std::string, std::string> symbols;

  // Whatever else shows that rows changed without the log. Only its source can read it.
  std::string fingerprint;

  bool has_no_ids = false;        // The source has no ids, so a read finds the table and columns by name.
  bool has_unclean_text = false;  // Text can hold NUL, or bytes that are not UTF-8.

  const Column* find(int id) const {
    const auto found = std::ranges::find(columns, id, &Column::id);
    return found == columns.end() ? nullptr : &*found;
  }
  const Column* find(std::string_view name) const {
    const auto found = std::ranges::find(columns, name, &Column::name);
    return found == columns.end() ? nullptr : &*found;
  }
  std::size_t index_of(int id) const { return static_cast<std::size_t>(find(id) - columns.data()); }
  bool wants(int id) const { return !unwanted.contains(id); }
  // A source need not read the others.
  bool needs(int id) const { return wants(id) || tested.contains(id) || std::ranges::contains(key, id); }

  // False where two rows can share the key, for a moment or for good.
  bool enforces_key() const {
    const std::set<int> parts_of_key{std::from_range, key};
    return std::ranges::any_of(unique,
                               [&](const auto& ids) { return std::ranges::includes(parts_of_key, ids); });
  }

  bool operator==(const SourceSchema&) const = default;
};

// Whether the table has a key that two rows can share. `schema` is null for documents.
inline bool has_unenforced_key(const SourceSchema* schema) {
  return schema != nullptr && !schema->key.empty() && !schema->enforces_key();
}

// The columns that a table declares. `schema` is null for documents, which declare none.
inline std::span<const Column> declared_columns(const std::shared_ptr<const SourceSchema>& schema) {
  return schema ? std::span<const Column>{schema->columns} : std::span<const Column>{};
}

// A table's columns as its log named them at one moment. They have no ids, and `key` marks those whose old
// values are logged.
struct LoggedSchema {
  std::vector<Column> columns;
  std::string part;               // The partition that the rows lie in, when the log first mentions it.
  bool asks_for_resync = false;   // The source knows that its rows are no longer as these changes tell.
  std::optional<Error> fault;     // The rows could not be decoded, and one empty change stands for them.
  std::set<std::string> symbols;  // Those that the rows hold, as in `SourceSchema`.

  // The whole schema, where the log carries it and there is no catalog to ask.
  std::shared_ptr<const SourceSchema> schema;
};

// A table as the source's catalog lists it.
struct Discovered {
  SourceTable table;
  std::optional<Error> obstacle;  // Why the table cannot be followed, as with a view.
  bool blocked = false;           // The obstacle can be removed, so the table is never just skipped.
  std::shared_ptr<const SourceSchema> schema;  // Null if its rows declare their own fields.
};

// A table to read, in the columns that the pipeline knows it by. They may have been renamed since.
struct ReadRequest {
  SourceTable table;
  std::shared_ptr<const SourceSchema> schema;  // Null for documents.
  std::shared_ptr<const Predicate> filter;     // A scan may leave out the rows that fail it.
  NativeQuery native;                          // Every read applies it.
  std::size_t piece_rows = 1 << 20;            // A scan's pieces should not have many more.
  std::string names_as_of;  // For `split`: the position up to which the pipeline has followed renames.
};

}  // namespace logwake
