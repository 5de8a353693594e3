#pragma once

#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/batch.h"
#include "formats/tuple.h"
#include "shape/tuples/heading.h"

namespace logwake {

// Changes from a SQL log, given their keys and put in the columns of their table's definition.
//
// An update that changes the key becomes a delete and an insert, and so does every update of a multiset.
// `before` stays only where it is the whole old row.
class Aligned {
 public:
  // False if the log lacks the key of one. The result points into `logged`.
  bool add(std::span<const Change> logged, const Heading& heading, const Places& places,
           const Definition& definition);

  // The same for rows that tell their own definition, which `definition` has been merged with.
  bool add_told(std::vector<Change> logged, const Definition& told, const Definition& definition);

  // Valid for as long as this object is.
  std::vector<Change> take() { return std::exchange(changes_, {}); }

 private:
  class Pass;

  std::string_view keep(std::string_view bytes);

  std::pmr::monotonic_buffer_resource arena_;
  std::vector<Change> changes_;
};

// Where the source lets rows share a key until they commit, one can take a key before the other has left it.
// This puts each such delete before the insert, as far as their old rows tell them apart.
void untangle(std::vector<Change>& changes);

}  // namespace logwake
