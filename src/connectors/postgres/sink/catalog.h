#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "core/schema.h"
#include "core/sink.h"

// What the sink's catalog says of a table, whoever made it.
namespace logwake::postgres {

// `pg_class.relkind`, if anything has that name.
std::optional<char> relation_kind(Connection& connection, const TableName& table);

Occupancy occupancy(Connection& connection, const TableName& table);

// As they are declared, by name.
std::map<std::string, std::string> column_types(Connection& connection, const TableName& table);

struct PrimaryKey {
  std::string constraint;
  std::vector<std::string> columns;
};

PrimaryKey primary_key(Connection& connection, const TableName& table);

bool has_views(Connection& connection, const TableName& table);

// The triggers and foreign keys that would act on a write by an ordinary session.
std::vector<std::string> active_triggers(Connection& connection, const TableName& table);

// Inside a transaction.
void ensure_schema(Connection& connection, const std::string& schema);

}  // namespace logwake::postgres
