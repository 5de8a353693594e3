#pragma once

#include <set>
#include <string>

#include "core/table.h"

namespace logwake {

// What a source keeps on its server for one pipeline: a hold on the log, and the tables that it carries.
class Subscription {
 public:
  virtual ~Subscription() = default;

  // Makes this process the log's one reader. Without it, `follow` only looks on.
  virtual void take_over() = 0;

  // Makes it all anew. The log is kept from here on.
  virtual void renew() = 0;

  // True once the log is sure to carry every change to the table that is not visible yet. Until then, ask
  // again.
  virtual bool add(const SourceTable& table) = 0;

  // Stops carrying the other tables. Throws Remedy::resync if somebody has removed or altered the
  // subscription.
  virtual void keep_only(const std::set<std::string>& table_ids) = 0;

  // False if there was nothing to remove.
  virtual bool remove() = 0;
};

}  // namespace logwake
