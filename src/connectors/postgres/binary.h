#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "core/rows.h"
#include "core/schema.h"

// Cells in PostgreSQL's binary format. No I/O.
namespace logwake::postgres {

// Hands over a whole binary COPY stream in parts, and returns its size.
std::size_t encode_copy(std::span<const Column> columns, const Rows& rows,
                        const std::function<void(std::string_view)>& send);

// The cell points into `bytes` or `scratch`.
Cell decode_cell(std::string_view bytes, Kind kind, std::string& scratch);

}  // namespace logwake::postgres
