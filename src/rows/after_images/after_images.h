#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "model/batch.h"

// Gives each of a table's changes the row that it left, where the log sent only a part of that, or none.
//
// A value is known if an earlier change sent it and none since has changed it. It is also known if the row
// was fetched as the last change left it, and no later change has touched the value. Any other is taken from
// the fetched row all the same, and the change names it in `read_later`. With no fetched row it stays
// missing.
namespace logwake {

struct FetchedRow {
  std::string_view bytes;
  bool is_exact = false;  // The row is as the last change left it. Otherwise it may be newer.
};

using FetchedRows = absl::flat_hash_map<std::string_view, FetchedRow>;  // By key.

class AfterImages {
 public:
  virtual ~AfterImages() = default;

  // Returns the next change, completed. It can point into `storage`, which may be cleared between calls.
  virtual Change complete_next(std::deque<std::string>& storage) = 0;
};

// The changes, their schema and `fetched` have to outlive the result.
std::unique_ptr<AfterImages> row_after_images(std::span<const Change> changes, const SourceSchema& schema,
                                              const FetchedRows& fetched);

// `earlier` has documents as they were just before these changes, to which updates' descriptions are applied.
std::unique_ptr<AfterImages> document_after_images(std::span<const Change> changes,
                                                   const FetchedRows& fetched, const FetchedRows& earlier);

// Chooses between the two. `schema` is null for documents, and `fetch_earlier` is called only for those.
inline std::unique_ptr<AfterImages> after_images(std::span<const Change> changes, const SourceSchema* schema,
                                                 const FetchedRows& fetched,
                                                 const std::function<FetchedRows()>& fetch_earlier) {
  return schema != nullptr ? row_after_images(changes, *schema, fetched)
                           : document_after_images(changes, fetched, fetch_earlier());
}

// The keys whose `earlier` documents would tell what `fetched` cannot.
std::vector<std::string_view> keys_needing_earlier(std::span<const Change> changes);

}  // namespace logwake
