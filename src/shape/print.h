#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "core/batch.h"
#include "core/limits.h"
#include "core/rows.h"
#include "shape/layout.h"

// Fingerprints of rows, by which a source and a sink are compared. Documents are shaped as the pipeline
// would shape them, and then go the same way as the sink's own rows.
namespace logwake {

struct Print {
  static constexpr char foreign = '?';  // Starts a key that is in none of the sink's own forms.
  // `copy` for a row that exists. In a form that only appends, a row can also end one or all before it.
  Op op = Op::copy;

  std::string key;            // Which row of the sink it is; in a keyless table, its digest.
  std::uint64_t digest = 0;   // Of its values. It holds within one process only.
  std::uint64_t ordinal = 0;  // Among the sink's rows, from 1, in the order in which they count.
  std::map<std::string, std::uint64_t> columns;  // A digest of each value, if asked for.
};

enum class Depth : std::uint8_t { rows, columns };

void print_rows(const Layout& layout, const Rows& rows, Depth depth, const std::function<void(Print&)>& take);

// A document whose id the layout cannot hold gets a key that no row has.
void print_documents(const Layout& layout, std::span<const Change> documents, const Limits& limits,
                     Depth depth, const std::function<void(const Print&, const Change&)>& take);

// Back from the keys of a table's prints to their cells, in its first `width` identifying columns.
Rows key_cells(const Layout& layout, std::span<const std::string_view> keys, std::size_t width);

// The source's key for the key of a print, if a document can have it.
std::optional<std::string> source_key(const Layout& layout, std::string_view key);

// For people: the key as JSON, or else its first cell as the sink has it.
std::string describe_key(const Layout& layout, std::string_view key, std::string_view source_key);

}  // namespace logwake
