#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "engine/pause/table_fault.h"

// Answers about a group of tables that are fetched together, where a connector can do that, so that a distant
// server costs a few round trips for the group and not for each table.
namespace logwake {

// The most tables in a group, and in one commit that makes tables. A sink can lock only so many at once.
inline constexpr std::size_t group_size = 100;

// Returns what a request about many tables returns, or nothing if one of them makes it fail. Each is then
// asked about alone, which shows whose fault that is.
auto unless_refused(const auto& request) -> decltype(request()) {
  try {
    return request();
  } catch (const Error& error) {
    if (!can_be_confined(error)) throw;
    return {};
  }
}

// `Source::describe`, as of when this was made for the tables that it was made with.
class Descriptions {
 public:
  // Not explicit, as a source with no tables named simply describes each when it is asked.
  Descriptions(Source& source, std::span<const SourceTable> tables = {});  // NOLINT(*-explicit-*)

  std::optional<Discovered> of(const SourceTable& table) const;

 private:
  Source* source_;
  std::map<std::string, Discovered> known_;
};

// Likewise for `StoredTables::inspect`.
class SinkTableStates {
 public:
  SinkTableStates(Sink& sink, std::span<const TableName> tables = {});  // NOLINT(*-explicit-*)

  SinkTableState of(const TableName& table) const;

  // Empty where the sink would have to be asked.
  std::optional<SinkTableState> known(const TableName& table) const;

 private:
  Sink* sink_;
  std::map<TableName, SinkTableState> known_;
};

}  // namespace logwake
