#include "rows/fold.h"

#include <map>
#include <random>
#include <ranges>

#include <gmock/gmock.h>

namespace logwake {
namespace {

using testing::ElementsAre;

std::vector<std::string_view> rows_of(std::span<const Change> changes) {
  return {std::from_range,
          changes | std::views::transform([](const Change& change) { return change.after.value_or(""); })};
}

TEST(Fold, KeepsEachKeysLastChangeInTheOrderOfItsFirst) {
  const auto folded = fold({{.op = Op::update, .key = "z", .after = "z1"},
                            {.op = Op::insert, .key = "b", .after = "b1"},
                            {.op = Op::insert, .key = "a", .after = "a1"},
                            {.op = Op::remove, .key = "y"},
                            {.op = Op::update, .key = "b", .after = "b2"},
                            {.op = Op::insert, .key = "gone", .after = "gone1"},
                            {.op = Op::insert, .key = "y", .after = "y1"},
                            {.op = Op::update, .key = "unsent"},
                            {.op = Op::update, .partial = true, .key = "part", .after = "part1"},
                            {.op = Op::remove, .key = "gone"},
                            {.op = Op::update, .key = "z", .after = "z2"}});
  EXPECT_THAT(rows_of(folded.inserted), ElementsAre("b2", "a1"));
  EXPECT_THAT(rows_of(folded.replaced), ElementsAre("z2", "y1"));
  EXPECT_THAT(rows_of(folded.partial), ElementsAre("part1"));
  EXPECT_THAT(folded.removed, ElementsAre("gone"));
  EXPECT_THAT(folded.not_sent, ElementsAre("unsent"));
}

TEST(Fold, LeavesATableAsTheChangesDoOneByOne) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random{seed};
    const auto any_of_first = [&](std::size_t count) { return letters.substr(random() % count, 1); };
    std::map<std::string_view, std::string_view> source{{"a", "old"}, {"b", "old"}, {"c", "old"}};
    auto mirror = source;
    std::vector<Change> changes(seed % 30);
    for (auto& change : changes) {
      change.key = any_of_first(8);
      const bool existed = source.erase(change.key) > 0;
      change.op = Op::remove;
      if (existed && random() % 3 == 0) continue;
      change.op = existed ? Op::update : Op::insert;
      change.after = source[change.key] = any_of_first(letters.size());
    }

    const auto folded = fold(changes);
    for (const auto key : folded.removed) mirror.erase(key);
    for (const auto& change : folded.inserted)
      EXPECT_TRUE(mirror.emplace(change.key, change.after.value_or("")).second) << "seed " << seed;
    for (const auto& change : folded.replaced) mirror[change.key] = change.after.value_or("");
    EXPECT_EQ(mirror, source) << "seed " << seed;
  }
}

}  // namespace
}  // namespace logwake
