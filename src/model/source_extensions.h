#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/instance_identity.h"
#include "model/source.h"

// What only some sources can do. A source inherits from those that it has.
namespace logwake {

// What a source keeps on its server for one pipeline: a hold on the log, and the tables that it logs.
class Subscription {
 public:
  virtual ~Subscription() = default;

  // Makes this process the log's one reader. Without this, `follow` only observes the log.
  virtual void take_over() = 0;

  // Creates the subscription anew. The log is kept from here on.
  virtual void renew() = 0;

  // True once the log is sure to carry every change to the table that is not yet visible. Ask until it is.
  virtual bool add(const SourceTable& table) = 0;

  // `add` for many tables in a few round trips. Returns the ids of some or all of those for which it is true.
  virtual std::set<std::string> add_all(std::span<const SourceTable> tables) = 0;

  // Stops logging the other tables. Throws Remedy::resync if the subscription was removed or altered.
  virtual void keep_only(const std::set<std::string>& table_ids) = 0;

  // False if there was nothing to remove.
  virtual bool remove() = 0;
};

class Subscribable : public Extension {
 public:
  // Tells the source which pipeline it serves, before any table is described. The selection can decide which
  // rows and columns a table has, where one inherits from another.
  virtual Subscription& subscribe(const std::string& pipeline_id, const Selection& selection) = 0;
};

// Null if the source keeps nothing for its readers.
inline Subscription* subscribe(Source& source, const std::string& pipeline_id, const Selection& selection) {
  auto* subscribable = source.extension<Subscribable>();
  return subscribable != nullptr ? &subscribable->subscribe(pipeline_id, selection) : nullptr;
}

// These two are for a source that can answer for many tables in a few round trips. The answers are by table
// id. They may leave out any table, which is then asked about alone.
class BulkDescriber : public Extension {
 public:
  virtual std::map<std::string, Discovered> describe_all(std::span<const SourceTable> tables) = 0;
};

class BulkPlanner : public Extension {
 public:
  virtual std::map<std::string, CopyPlan> split_all(std::span<const ReadRequest> tables, int workers) = 0;
};

// For a source that gives up its log once it is released, and so has to be told to keep it for paused tables.
// Any other source keeps its log by age, and `follow` reads it.
class LogKeeper : public Extension {
 public:
  // Keeps the log after this position, which must still be kept or not yet released. Empty gives it all up.
  virtual void keep_log(const std::optional<Position>& position) = 0;

  // Reads the kept log, beside the pipeline's reader. Releasing it gives up no more than `keep_log` allows.
  virtual std::unique_ptr<LogReader> follow_kept(const Position& from) = 0;
};

// For a source whose log can be read from a place in the past.
class Seekable : public Extension {
 public:
  // The position just before what a user names in the source's own terms.
  virtual Position locate(const std::string& start) = 0;
};

// Marks a source whose `fetch` reads rows as of the position that it is given.
class PointInTimeReader : public Extension {};

// For a source whose positions do not show by themselves that it was restored from a backup.
class RestoreDetector : public Extension {
 public:
  // The same position, with what `follow` needs to notice a restore that takes back rows from before it. It
  // is asked for before a copy, and may take a few seconds.
  virtual Position with_restore_marker(const Position& position) = 0;
};

// For a source whose catalog hides the tables that the account may not read.
class AccessChecker : public Extension {
 public:
  // Of a table that `discover` does not list: why the account could not see it, if it existed. Empty if it is
  // known to be gone.
  virtual std::optional<Error> why_hidden(const TableName& table) = 0;
};

// For a source whose tables can have a key that the server does not enforce.
class KeyChecker : public Extension {
 public:
  // Throws if a row has a NULL in the key, or shares it with another.
  virtual void require_key(const ReadRequest& table) = 0;
};

// For a source that takes filters and projections in its own query language.
class NativeFilter : public Extension {
 public:
  // What the table's native query makes of each row: nothing, if its filter rejects it. Throws if that query
  // is not valid, even with no rows.
  virtual std::vector<std::optional<std::string>> evaluate(const ReadRequest& table,
                                                           std::span<const std::string_view> rows) = 0;
};

// For a source whose tables declare no columns, so that only rows show which fields there are.
class FieldSampler : public Extension {
 public:
  // A few of the table's rows, with no native query applied.
  virtual std::vector<std::string> sample(const SourceTable& table) = 0;

  // Whether a short search finds a row with this dotted path.
  virtual bool has_field(const SourceTable& table, const std::string& path) = 0;
};

// For a source that describes a table's indexes and options to a sink of the same system.
class IndexSource : public Extension {
 public:
  virtual std::string describe_indexes(const SourceTable& table) = 0;
};

// The keys of some rows that lie beyond a polling cursor.
struct RecentKeys {
  std::vector<std::string> keys;
  std::string cursor;  // After the last of them.
  bool has_more = false;
};

class Pollable : public Extension {
 public:
  // The first cursor is the view of a copy's start.
  virtual RecentKeys poll(const SourceTable& table, const std::string& cursor) = 0;
};

}  // namespace logwake
