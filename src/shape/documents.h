#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/batch.h"
#include "shape/layout.h"
#include "shape/print.h"
#include "shape/shape.h"

// Rows for a sink of documents, in two columns of BSON: the `_id` alone, and the whole document.
//
// A mirror's `_id` is the source's key. In a multiset it is {row: a digest of the values, copy: an ObjectId}.
// A changelog's is its sequence number, and the change lies in the other fields.
namespace logwake {

Shaped render_documents(const Layout& layout, std::span<const Change> changes, std::int64_t first_sequence);

// In the first of those columns.
Rows document_ids(const Layout& layout, std::span<const std::string_view> keys);

Print print_document(const Layout& layout, bson::Document document, Depth depth);

// From the key of such a print. Empty if the source can have no such row.
std::optional<std::string> source_key_of_id(const Layout& layout, std::string_view id);

}  // namespace logwake
