#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/schema.h"
#include "model/source_table.h"

namespace logwake {

// `name` or `namespace.name`, in which `*` stands for any text.
class Pattern {
 public:
  explicit Pattern(std::string text = "*") : text_{std::move(text)} {}

  const std::string& text() const { return text_; }
  bool is_name() const { return !text_.contains('*'); }
  bool matches(const TableName& table) const;

  // The globs that a table's own name may match in `space`. A name may hold dots, so there can be two.
  std::vector<std::string> globs_in(std::string_view space) const;

  bool operator==(const Pattern&) const = default;

 private:
  std::string text_;
};

// A table's `filter:` and `projection:`, in Extended JSON. Only its source can evaluate them.
struct NativeQuery {
  std::set<std::string> filters;      // A document has to pass each.
  std::set<std::string> projections;  // More than one is an error.

  bool empty() const { return filters.empty() && projections.empty(); }
  bool operator==(const NativeQuery&) const = default;
};

struct ColumnOptions {
  std::optional<std::set<std::string>> columns;
  std::set<std::string> exclude;
  std::map<std::string, Type> types;
  std::vector<std::string> key;  // Empty for the source's own.
  std::set<std::string> where;   // A row has to meet each of these conditions.
  NativeQuery native;

  bool leaves_out_fields() const { return columns || !exclude.empty(); }
  bool hides_all_of(const ColumnOptions& other) const;
  bool operator==(const ColumnOptions&) const = default;
};

struct TableRule {
  Pattern pattern;
  std::optional<std::string> as;
  ColumnOptions options;
  std::vector<PartitionTerm> partition_by;

  bool operator==(const TableRule&) const = default;
};

// Which tables a pipeline carries, under which names and with which columns.
struct Selection {
  std::vector<Pattern> patterns;  // None selects every table.
  std::vector<Pattern> excluded_tables;
  std::vector<TableRule> rules;
  std::optional<std::string> space;  // The sink's namespace, if not the source's own.

  // Adds a pattern or, after a `!`, an exclusion.
  void add(std::string_view text);

  bool includes(const TableName& table) const;
  // Whether a rule has this very name. The user has then chosen the table's options, whatever it was before.
  bool has_own_rule(const TableName& table) const;
  TableName destination(const TableName& table) const;
  std::vector<PartitionTerm> partitioning(const TableName& table) const;

  // Every matching rule counts, so that one rule cannot bring back a column that another leaves out.
  ColumnOptions options(const TableName& table) const;

  bool operator==(const Selection&) const = default;
};

}  // namespace logwake
