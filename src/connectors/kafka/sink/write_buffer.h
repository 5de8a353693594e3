#pragma once

#include <functional>
#include <map>
#include <vector>

#include "model/rows.h"
#include "model/schema.h"

namespace logwake::kafka {

// Holds each table's small writes until they fill the producer's batches. librdkafka sends one partition's
// batch in a request, and only five requests in a round trip, so many small batches are slow from afar.
class WriteBuffer {
 public:
  using Send = std::function<void(const SinkSchema&, const Rows&)>;

  static constexpr std::size_t enough_rows = 1000;  // Of one table.
  static constexpr std::size_t max_bytes = 32 << 20;

  explicit WriteBuffer(Send send) : send_{std::move(send)} {}

  // A table's writes are sent in the order in which they were added.
  void add(const SinkSchema& schema, const Rows& rows);
  void send_all();

 private:
  struct Table {
    std::vector<std::pair<SinkSchema, Rows>> writes;
    std::size_t rows = 0;
    std::size_t bytes = 0;
  };

  void send(const TableName& name);

  Send send_;
  std::map<TableName, Table> tables_;
  std::size_t bytes_ = 0;
};

}  // namespace logwake::kafka
