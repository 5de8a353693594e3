#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/source.h"
#include "shape/layout.h"

namespace logwake {

// Applies a table's `where:` to whole rows, before anything is left out of them.
class Sieve {
 public:
  explicit Sieve(const Layout& layout)
      : where_{layout.options.where},
        native_{layout.options.native},
        table_{layout.schema.table},
        definition_{layout.definition},
        tells_history_{layout.form.changelog || layout.form.keyless} {}

  // With a filter that the source may apply to a scan. The rows still have to pass `matching`.
  Projection narrowed(const SourceTable& table) const;

  // Of rows that were read.
  std::vector<Change> matching(std::vector<Change> rows) const;

  // What logged changes come to for the rows that match: one that stops matching is deleted, and one that
  // starts is inserted. Where the log lacks the old row, an update that does not match is a delete all the
  // same. A change whose new row cannot be judged yet stays as it is.
  std::vector<Change> sifted(std::vector<Change> changes) const;

  // The same by the table's native query, which comes first. Projected documents are kept in `storage`.
  std::vector<Change> queried(std::vector<Change> changes, Source& source, const SourceTable& table,
                              std::deque<std::string>& storage) const;

 private:
  bool is_open() const { return where_.empty(); }

  std::set<std::string> where_;
  NativeQuery native_;
  TableName table_;
  std::shared_ptr<const Definition> definition_;
  bool tells_history_;  // Otherwise old rows are not consulted: a mirror may have rows from an earlier
                        // condition.
};

}  // namespace logwake
