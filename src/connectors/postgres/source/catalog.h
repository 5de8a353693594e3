#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "model/selection.h"
#include "model/source_table.h"

// What the source's catalog says of its tables. Reading it takes no lock on any of them.
namespace logwake::postgres {

struct AttributeFacts {
  int number = 0;
  std::string name;
  std::uint32_t type = 0;
  std::int32_t modifier = 0;
  bool dropped = false;
  bool required = false;
  std::string generated;  // "s" if stored, "v" if virtual.
  bool has_initial = false;
  std::string initial;              // What rows read that are older than the column.
  std::string stamp;                // Changes whenever the column is altered.
  std::string default_value;        // The default of a required column, as SQL.
  std::vector<std::string> labels;  // Of an enum.
  bool inherited = false;
  bool local = false;  // It was declared in this table, even if it is inherited too.
};

// A unique index on plain columns of every row.
struct IndexFacts {
  std::vector<int> columns;
  bool primary = false;
  bool identity = false;
  bool immediate = false;
};

// A table that another inherits from, other than as a partition.
struct AncestorFacts {
  std::string id;
  std::string space;
  std::string name;
  std::vector<std::string> columns;
  bool is_parent = false;
  std::string link;  // Changes if the table beneath it stops inheriting and starts again.
};

struct RelationFacts {
  std::string id;
  std::string space;
  std::string name;
  std::string sql_name;
  std::string kind;            // `pg_class.relkind`.
  std::string identity;        // `pg_class.relreplident`.
  std::string file;            // Changes when it is rewritten or truncated, or attached again.
  bool pristine = false;       // It still has the file that it was created with.
  bool born_attached = false;  // It was created as a partition, so the log has all of its rows.
  bool logged = false;
  bool owned = false;
  std::string owner;  // The role, quoted.
  bool readable = false;
  bool secured = false;  // Row-level security hides rows from this role.
  bool of_extension = false;
  std::string membership;  // Empty unless it is in the publication. Changes if it leaves and comes back.
  bool listed = false;     // It is in the publication by name.
  bool filtered = false;   // With some rows or columns left out.
  std::vector<AttributeFacts> attributes;
  std::vector<IndexFacts> indexes;
  std::map<std::string, std::string> marks;  // What must not change, such as an enum's label.
  std::vector<AncestorFacts> ancestors;

  TableName table_name() const { return {.space = space, .name = name}; }
};

struct TableTree {
  RelationFacts table;
  std::vector<RelationFacts> partitions;  // Those that hold rows, at any depth.
  std::vector<RelationFacts> children;    // The descendants whose rows count as the table's own.

  // The table and its children.
  std::vector<const RelationFacts*> members() const;
};

// The ids of some tables, or nothing for every table.
using TableIds = std::optional<std::set<std::string>>;

std::vector<TableTree> read_table_trees(Connection& connection, const std::string& publication,
                                        const Selection& selection, const TableIds& ids = {});

inline constexpr int publishes_generated_since = 180'000;

struct PublicationFacts {
  bool has_every_operation = false;
  bool via_root = false;
  bool has_generated = false;  // Stored generated columns are published.
};

std::optional<PublicationFacts> read_publication(Connection& connection, const std::string& name);

// The id and the SQL name of each table that the publication lists.
Result published_tables(Connection& connection, const std::string& name);

}  // namespace logwake::postgres
