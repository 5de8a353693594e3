#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/batch.h"

namespace logwake {

// The last change to each key. No key is in two lists, so they can be applied in any order.
struct FoldedChanges {
  std::vector<Change> inserted;  // The source had no such key before these changes.
  std::vector<Change> replaced;
  std::vector<std::string_view> removed;
  std::vector<std::string_view> not_sent;
  std::vector<Change> partial;
};

FoldedChanges fold(std::vector<Change> changes);

// What the changes to a keyless table come to, once each delete has cancelled an equal insert.
struct NetChanges {
  std::vector<Change> inserted;
  std::vector<Change> removed;
};

NetChanges net_changes(std::span<const Change> changes);

// Where the source lets rows share a key until they commit, one can take a key before the other has left it.
// This puts each such delete before the insert, as far as their old rows tell them apart.
void order_key_handovers(std::vector<Change>& changes);

}  // namespace logwake
