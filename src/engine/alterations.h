#pragma once

#include "core/alteration.h"
#include "engine/roster.h"

namespace logwake {

// Whether a table can take a new layout with no resync. With no copy to keep level, it takes less.
bool goes_on_in_place(const Context& context, const Layout& before, const Layout& after);

// Follows the statements in the log of a source that goes by names.
//
// A read finds a table and its columns by the names that they have at that moment, which can be after
// statements that the log has yet to bring. So each table keeps the head as of its last read. A statement up
// to there may have misled that read, and the table is resynced. A later one is followed in place, where its
// effect is certain.
class Alterations {
 public:
  Alterations(const Context& context, Roster& roster) : context_{&context}, roster_{&roster} {}

  void apply(const Alteration& alteration, Step& step);

 private:
  bool is_reflected(const Table& table, const Alteration& alteration) const;
  bool may_have_misled(const Table& table, const Alteration& alteration) const;
  void change(Table& table, const Alteration& alteration, Step& step);
  void rename(Table& table, const Alteration& alteration, Step& step);
  void keep_track(const Alteration& rename, Step& step);
  void resync(Table& table, std::string_view reason, Step& step);

  const Context* context_;
  Roster* roster_;
};

}  // namespace logwake
