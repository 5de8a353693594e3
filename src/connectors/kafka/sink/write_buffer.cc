#include "connectors/kafka/sink/write_buffer.h"

#include "base/error.h"

namespace logwake::kafka {

void WriteBuffer::add(const SinkSchema& schema, const Rows& rows) {
  constexpr std::size_t bytes_a_write = 1024;
  Table& table = tables_[schema.table];
  table.writes.emplace_back(schema, rows);
  table.rows += rows.size();
  table.bytes += bytes_a_write + rows.bytes();
  bytes_ += bytes_a_write + rows.bytes();
  if (table.rows >= enough_rows) send(schema.table);
  if (bytes_ >= max_bytes) send_all();
}

void WriteBuffer::send_all() {
  while (!tables_.empty()) send(tables_.begin()->first);
}

void WriteBuffer::send(const TableName& name) {
  const auto taken = tables_.extract(name);
  bytes_ -= taken.mapped().bytes;
  for_table(taken.key(), [&] {
    for (const auto& [schema, rows] : taken.mapped().writes) send_(schema, rows);
  });
}

}  // namespace logwake::kafka
