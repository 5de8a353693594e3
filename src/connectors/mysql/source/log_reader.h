#pragma once

#include "connectors/kit/sql_log_reader.h"

namespace logwake::mysql {

// Follows the statements in the binlog. MySQL has no ids, so everything goes by names.
//
// A read finds a table and its columns by the names that they have at that moment, which can be after
// statements that the log has yet to bring. So each table keeps the head as of its last read. A statement up
// to there may have changed what that read found, and the table is resynced. A later one is followed in
// place, where its effect is certain.
class BinlogReader final : public SqlLogReader {
 public:
  BinlogReader(Source& source, std::unique_ptr<RawLog> log, Position from);

 protected:
  void resolve(LogConsumer& pipeline, const LogBatch::Entry& entry) override;
  void explain(LogConsumer& pipeline, const KnownTable& table, const LoggedSchema& logged) override;

 private:
  bool is_reflected(const LogConsumer& pipeline, const KnownTable& table, const DdlEvent& alteration) const;
  bool was_read_after(const KnownTable& table, const DdlEvent& alteration) const;
  void alter(LogConsumer& pipeline, const KnownTable& table, const DdlEvent& alteration) const;
  void rename(LogConsumer& pipeline, const KnownTable* table, const DdlEvent& alteration) const;
};

}  // namespace logwake::mysql
