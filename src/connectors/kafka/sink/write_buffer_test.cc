#include "connectors/kafka/sink/write_buffer.h"

#include <gmock/gmock.h>

namespace logwake::kafka {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

class WriteBufferTest : public testing::Test {
 protected:
  void add(const std::string& table, std::size_t count, std::size_t row_bytes = 1) {
    RowsBuilder rows;
    for (std::size_t row = 0; row < count; ++row) rows.add_row(std::string(row_bytes, 'x'));
    buffer.add({.table = {.space = "shop", .name = table}}, rows.finish());
  }

  std::vector<std::pair<std::string, std::size_t>> sent;
  WriteBuffer buffer{
      [&](const SinkSchema& schema, const Rows& rows) { sent.emplace_back(schema.table.name, rows.size()); }};
};

TEST_F(WriteBufferTest, ATablesWritesGoTogetherAndInOrder) {
  add("a", 3);
  add("b", 2);
  add("a", 1);
  EXPECT_THAT(sent, IsEmpty());
  buffer.send_all();
  buffer.send_all();
  EXPECT_THAT(sent, ElementsAre(Pair("a", 3), Pair("a", 1), Pair("b", 2)));
}

TEST_F(WriteBufferTest, ATableWithEnoughRowsGoesAlone) {
  add("a", 1);
  add("b", 1);
  add("b", WriteBuffer::enough_rows);
  EXPECT_THAT(sent, ElementsAre(Pair("b", 1), Pair("b", WriteBuffer::enough_rows)));
}

TEST_F(WriteBufferTest, AllGoOnceItIsFull) {
  add("a", 1);
  add("b", 2, WriteBuffer::max_bytes / 2);
  add("c", 1);
  EXPECT_THAT(sent, ElementsAre(Pair("a", 1), Pair("b", 2)));
}

}  // namespace
}  // namespace logwake::kafka
