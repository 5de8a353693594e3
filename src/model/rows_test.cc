#include "model/rows.h"

#include <gtest/gtest.h>

#include "model/batch.h"

namespace logwake {
namespace {

using namespace std::string_view_literals;

TEST(Rows, CellsLieInTheirColumnsInWhateverOrderTheyWereSet) {
  RowsBuilder builder;
  builder.set(3, "last"sv);
  builder.set(0, std::int64_t{7});
  builder.set(2, Cell{});
  EXPECT_TRUE(builder.is_set(2));
  EXPECT_FALSE(builder.is_set(1));
  builder.end_row();
  builder.set(1, true);
  builder.end_row();
  const Rows rows = builder.finish();

  ASSERT_EQ(rows.size(), 2);
  const auto cells_of = [&](std::size_t row) {
    return std::array{rows.at(row, 0), rows.at(row, 1), rows.at(row, 2), rows.at(row, 3)};
  };
  EXPECT_EQ(cells_of(0), (std::array<Cell, 4>{std::int64_t{7}, {}, {}, "last"sv}));
  EXPECT_EQ(cells_of(1), (std::array<Cell, 4>{Cell{}, true, {}, {}}));
}

TEST(Batch, AnEmptyRowIsToldFromNoneAndEachChangeKeepsItsPosition) {
  BatchBuilder builder{{}};
  builder.append(
      {.op = Op::update, .key = "k", .after = "", .position = "1", .time = 5, .update_description = "p"});
  builder.append({.op = Op::remove, .position = "1", .before = "old"});
  builder.append({.edits_json = true, .transaction = 9, .read_later = "a"});
  const Batch batch = builder.finish();
  const auto changes = batch.changes();

  ASSERT_EQ(changes.size(), 3);
  EXPECT_EQ(
      std::tuple(changes[0].key, changes[0].after, changes[0].before, changes[0].update_description,
                 changes[0].time),
      std::tuple("k"sv, std::optional{""sv}, std::optional<std::string_view>{}, std::optional{"p"sv}, 5));
  EXPECT_EQ(std::tuple(changes[1].op, changes[1].position, changes[1].after, changes[1].before),
            std::tuple(Op::remove, "1"sv, std::optional<std::string_view>{}, std::optional{"old"sv}));
  EXPECT_EQ(
      std::tuple(changes[2].edits_json, changes[2].transaction, changes[2].position, changes[2].read_later),
      std::tuple(true, 9U, ""sv, "a"sv));
}

}  // namespace
}  // namespace logwake
