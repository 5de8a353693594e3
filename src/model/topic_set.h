#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "model/fixes.h"
#include "model/source.h"

namespace logwake {

// This process's place among those that share out a source's topics. Destroying it leaves the group.
class Membership {
 public:
  virtual ~Membership() = default;

  // Which of these are this process's now. Empty while that is being agreed. Two processes can both think
  // that a topic is theirs for a moment: only the sink fences.
  virtual std::optional<std::set<TableName>> share_of(const std::set<TableName>& wanted) = 0;
};

inline constexpr auto why_no_topic_resync = "a topic has no rows to resync from";
inline std::string fix_without_topic_resync(const TableName& table) {
  return run_drop_table(table) +
         ", to read its topic anew. If that stops here again, have the capture send the table again, and "
         "read on from there with source.copy: false and start_at";
}

struct FieldNames {
  std::set<std::string> names;
  bool are_sampled = false;  // Rows declare their own fields, so others may have more.
};

// A source that has a log for each table, and no rows besides. Each such topic has its own progress.
class TopicSet {
 public:
  // A start for `Seekable::locate`, which refuses it if any of the log has gone.
  static constexpr auto beginning = "beginning";

  virtual ~TopicSet() = default;

  // Each topic, with a text that changes whenever its log grows.
  virtual std::map<TableName, std::string> list() = 0;

  // The source lists its table only once the log holds a change.
  virtual std::unique_ptr<Source> open(const TableName& table) = 0;

  // The table's fields, as a sample of its log shows them. There are none if the log is empty.
  virtual FieldNames fields_of(const TableName& table) = 0;

  virtual std::unique_ptr<Membership> join(const std::string& group) = 0;
};

}  // namespace logwake
