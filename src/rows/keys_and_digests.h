#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "model/selection.h"

// What the engine needs to know of the bytes of a key or a row.
namespace logwake {

// A document's key with only its `_id`.
std::string without_key_paths(std::string_view key);

// A digest of what the options leave of a document. It is the same in every process.
std::uint64_t stable_digest(std::string_view document, const ColumnOptions& options,
                            std::span<const std::string> key_paths);

// A digest that stands for a key which may not be stored. Such a digest stays as it is.
std::string key_digest(std::string_view key);

}  // namespace logwake
