#pragma once

#include <string>
#include <string_view>

#include "core/selection.h"
#include "formats/bson/builder.h"

namespace logwake::mongodb {

// System collections, and those that the server fills and then renames, as for `$out`.
bool is_internal(std::string_view collection);

// A collection's UUID as a table id, and back.
std::string table_id(std::string_view uuid);
std::string uuid_bytes(const std::string& table_id);

// A filter on change events that drops row changes of unselected collections; empty if there are none.
bson::Builder event_filter(const Selection& selection, std::string_view database);

}  // namespace logwake::mongodb
