#pragma once

#include "connectors/kit/log_reader_base.h"

namespace logwake {

// Reads a log of documents. They have no schema to follow, but a collection can get another shard key or id.
class DocumentLogReader : public LogReaderBase {
 public:
  // `is_filtered` is true where the user's own stages have reshaped the events.
  DocumentLogReader(Source& source, std::unique_ptr<RawLog> log, Position from, bool is_filtered)
      : LogReaderBase{source, std::move(log), std::move(from)}, is_filtered_{is_filtered} {}

 protected:
  void resolve_rows(LogConsumer& pipeline, KnownTable table, std::span<const Batch* const> batches,
                    LogRange range) override;
  void resolve_unknown(LogConsumer& pipeline, const Batch& batch) override;
  void resolve(LogConsumer& pipeline, const LogBatch::Entry& entry) override;

 private:
  bool follow_move(LogConsumer& pipeline, const SourceTable& table, const Position& position) const;
  void follow_resharding(LogConsumer& pipeline, const TableEvent& event) const;

  bool is_filtered_;
};

}  // namespace logwake
