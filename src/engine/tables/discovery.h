#pragma once

#include <optional>
#include <vector>

#include "encoders/encoding.h"
#include "engine/state.h"
#include "engine/tables/bulk_lookups.h"
#include "model/settings.h"

// The source's catalog under the user's options. A table that they do not suit is blocked.
namespace logwake {

// With a pipeline's `state`, a table of its that the account can no longer see is listed as blocked.
std::vector<Discovered> discover(Source& source, const Settings& settings, const Encoding& encoding,
                                 const State* state);

// The table as the source has it now, under the options and with the column ids of `mapping`. Empty if it is
// gone, or cannot be followed.
std::optional<Discovered> describe_now(const Descriptions& source, const SourceTable& table,
                                       const TableMapping& mapping, const Encoding& encoding);

// The name that a source's table has in the sink.
TableName destination(const TableName& source, const Selection& selection, const Encoding& encoding);

// Whether the table is selected, and nothing stands in its way.
bool is_followable(const Discovered& found, const Selection& selection);

// Whether the name of the table's source is selected, and still has this table as its destination.
bool is_selected(const Table& table, const Selection& selection, const Encoding& encoding);

// Whether the table is selected and in the sink, and yet follows nothing.
bool is_blocked(const Table& table, const Selection& selection, const Encoding& encoding);

Error name_clash(const TableName& first, const TableName& second, const TableName& destination);

}  // namespace logwake
