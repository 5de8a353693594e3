#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/extensible.h"
#include "model/progress.h"
#include "model/rows.h"
#include "model/schema.h"

namespace logwake {

class Encoding;

// Whether the keys of a write are likely to be in the table already. Only speed depends on it,
// except that of two rows with one key in the same `copy`, either may stay.
enum class ExpectedKeys : std::uint8_t { copy, new_keys, any_keys };

// Nothing is visible before `commit`. A transaction that is destroyed first leaves no trace.
class Transaction : public Extensible {
 public:
  // Inserts or replaces rows, no two of which have the same key. With no key, it appends them.
  virtual void write(const SinkSchema& schema, const Rows& rows, ExpectedKeys expect) = 0;

  // Commits data and progress together, and only if nobody has recovered the pipeline since this process did.
  virtual void commit(const EntryChanges& progress) = 0;
};

// A table that the pipeline is going to write.
struct TargetTable {
  TableName table;
  bool adopt = false;
};

// What `recover` throws when the claim fails.
inline Error taken_over(const std::string& pipeline) {
  return {Remedy::stand_down, "the pipeline '" + pipeline + "' was taken over by a newer process, or dropped",
          "none is needed if that was meant; to run two pipelines, give each its own name and tables"};
}

// What `commit` throws when somebody else has recovered the pipeline. The next recovery tells who.
inline Error progress_conflict() {
  return {Remedy::retry, "the stored progress is not as this process left it"};
}

// A place to keep one named pipeline's tables and progress. Transactions may run side by side. What only some
// sinks can do is in `model/sink_extensions.h`.
class Sink : public Extensible {
 public:
  explicit Sink(std::shared_ptr<const Encoding> encoding) : encoding_{std::move(encoding)} {}

  // How changes become the rows that this sink is given.
  const Encoding& encoding() const { return *encoding_; }

  // Every reason why the pipeline could not store its progress or write these tables.
  virtual std::vector<Error> check(std::span<const TargetTable> targets) = 0;

  // Fences nobody and writes nothing.
  virtual StoredProgress progress() = 0;

  // Ends every earlier transaction for good, then tells what was committed.
  // Throws Remedy::stand_down if the claim may not take the pipeline from its owner.
  virtual StoredProgress recover(const PipelineClaim& claim) = 0;

  virtual std::unique_ptr<Transaction> begin() = 0;

  // A request fences nobody. It stays until a commit removes its entry.
  virtual void request(const std::string& key, const std::string& value) = 0;

  // The first request in the order of keys, if there is any.
  virtual Entries next_request() = 0;

  // Fences the owner, removes the progress and gives up the tables. Their rows stay.
  // False if there was no such pipeline.
  virtual bool forget() = 0;

 private:
  std::shared_ptr<const Encoding> encoding_;
};

}  // namespace logwake
