#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/source_column_type.h"

// A value's text can hold an enum's label, an object's name, or a record's count of fields. DDL changes these
// with no row in the log. So a table's schema lists the symbols that its types have, and the log's rows
// tell those that they hold. One that the schema lacks, or that later stands for something else, shows
// that the sink's text is out of date.
namespace logwake::postgres {

// By `symbol_key`. Each is a list of "id/stamp" with spaces between, where a rename changes the stamp.
using Symbols = std::map<std::string, std::string>;

// The key is stored in the sink, so it has only a hash of the text.
std::string symbol_key(std::uint32_t type, std::string_view text);

// Reads each kind of symbol at most once, so one reader serves one read of the catalog.
class SymbolReader {
 public:
  explicit SymbolReader(Connection& connection) : connection_{connection} {}

  void add_all_of(const TextFormat& format, Symbols& symbols);

 private:
  void read(const std::string& query);

  Connection& connection_;
  std::set<std::string> queries_;  // Those that have been run.
  std::map<std::uint32_t, Symbols> by_type_;
};

// By the type that names the objects, such as `regclass`.
using ObjectIds = std::map<std::uint32_t, std::set<std::string>>;

struct SymbolChanges {
  bool alters_type = false;  // A label or a record has changed.
  ObjectIds objects;         // Those that may have had another name.
};

SymbolChanges compare_symbols(const Symbols& before, const Symbols& after);

// The transaction that gave a label or a table this name, if that is later than `transaction`.
std::optional<std::uint32_t> later_rename(Connection& connection, std::uint32_t type, const std::string& text,
                                          std::uint32_t transaction);

}  // namespace logwake::postgres
