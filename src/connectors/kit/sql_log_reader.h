#pragma once

#include "connectors/kit/catalog_poller.h"
#include "connectors/kit/log_reader_base.h"

namespace logwake {

inline constexpr auto unexplained_structure = "its structure changed in a way that the log does not show";
inline constexpr auto unidentified_rows = "the log does not tell which of its rows changed";

// Reads a SQL log that names the columns of each change, and polls the catalog for the rest.
//
// A change can come before the poll that explains its columns. They are then placed between the schema that
// the table has and the catalog's, by their ids. Wherever that leaves doubt, the table is resynced.
class SqlLogReader : public LogReaderBase {
 public:
  SqlLogReader(Source& source, std::unique_ptr<RawLog> log, Position from,
               CatalogPoller::HidesChanges hides_changes)
      : LogReaderBase{source, std::move(log), std::move(from)}, catalog_{source, std::move(hides_changes)} {}

  bool poll_catalog(LogConsumer& pipeline, bool is_urgent) final {
    return catalog_.poll(pipeline, is_urgent);
  }
  void read_catalog_events(LogConsumer& pipeline) final { catalog_.hand_over(pipeline, position()); }
  Backlog backlog(std::chrono::milliseconds time) final;

 protected:
  void resolve_rows(LogConsumer& pipeline, KnownTable table, std::span<const Batch* const> batches,
                    LogRange range) final;

  // The next change is in columns that the table's schema does not have. This announces a schema that has
  // them, or else a resync.
  virtual void explain(LogConsumer& pipeline, const KnownTable& table, const LoggedSchema& logged);

 private:
  CatalogPoller catalog_;
};

}  // namespace logwake
