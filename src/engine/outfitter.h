#pragma once

#include <chrono>

#include "core/cadence.h"
#include "engine/context.h"

namespace logwake {

// Empty unless both sides hold documents.
Blueprint blueprint_of(const Context& context, const Table& table);

// Keeps the indexes and options of the sink's collections like their sources'. It is for when the pipeline
// has caught up: until then, rows of different ages can clash in a unique index.
class Outfitter {
 public:
  explicit Outfitter(const Context& context) : context_{&context} {}

  // Leaves the sink to build new indexes in its own time. False if it is too early.
  bool look_if_due();

  // Returns once they are built.
  void finish() { furnish_all(true); }

 private:
  void furnish_all(bool waits);

  const Context* context_;
  Cadence looking_{std::chrono::seconds{2}, 20};
};

}  // namespace logwake
