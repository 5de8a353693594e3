#pragma once

#include <string>
#include <string_view>

#include "model/source_table.h"

// Text and numbers as Debezium's Java libraries format them, since a key's bytes choose its partition.
namespace logwake::debezium {

// As a JSON string. False if a byte was not UTF-8, and became U+FFFD.
bool append_string(std::string& out, std::string_view text);
std::string json_string(std::string_view text);

// As a string within the Extended JSON of MongoDB's driver, which escapes all that is not plainly visible.
// False as above.
bool append_driver_string(std::string& out, std::string_view text);

// NaN and the infinities are bare words.
void append_real(std::string& out, double value, bool is_single = false);

// With an underscore for whatever a topic's name cannot have.
std::string legal_topic_name(std::string_view name);
std::string topic_name(std::string_view server, const TableName& table);

}  // namespace logwake::debezium
