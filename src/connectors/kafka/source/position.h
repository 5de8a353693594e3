#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "connectors/kafka/admin.h"

namespace logwake::kafka {

// As "0:15,1:20", in which a partition that is left out is at 0, and then "@SECONDS" if the topic compacts.
struct TopicPosition {
  Offsets offsets;

  // Every record that was committed by then lies before it. Tombstones go a while after they were written,
  // with no trace in the offsets, so this tells whether one can have been missed.
  std::chrono::sys_seconds level_at;

  static TopicPosition now(const TopicFacts& topic, Offsets offsets);
  static TopicPosition parse(std::string_view text);
  std::string text() const;

  bool includes(const TopicPosition& earlier) const;
};

// How often a stream makes sure of its topic, and so how far `level_at` trails.
inline constexpr std::chrono::seconds review_interval{3};

// Throws unless the topic still has all that lies after the position.
void require_no_gap(Admin& admin, const TopicFacts& topic, const TopicPosition& position);
Error gap_in(const TopicFacts& topic, std::string_view cause);

// From `Lanes::beginning`, "earliest" or a time.
TopicPosition position_named(Admin& admin, const TopicFacts& topic, const std::string& start);

}  // namespace logwake::kafka
