#pragma once

#include <expected>

#include "core/definition.h"
#include "core/error.h"
#include "core/selection.h"
#include "shape/layout.h"

namespace logwake {

// A table's definition with the user's choice of key and columns, or why it cannot be followed so.
std::expected<Definition, Error> choose(Definition definition, const TableName& table,
                                        const ColumnOptions& options, Form form);

// Options go by name, so a rename could otherwise carry a secret into the sink.
void require_columns_stay_out(const Definition& before, const Definition& after, const TableName& table,
                              const ColumnOptions& options);

Error needs_key(const std::string& table);

}  // namespace logwake
