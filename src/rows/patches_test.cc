#include "rows/patches.h"

#include <gmock/gmock.h>

#include "formats/bson/builder.h"
#include "formats/bson/json.h"
#include "model/tuple.h"

namespace logwake {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

class PatchesTest : public testing::Test {
 protected:
  // One cell for each letter, and a dash for one that was not sent.
  std::string_view row(std::string_view letters) {
    auto& bytes = kept_.emplace_back();
    for (const char& letter : letters)
      tuple::append_maybe_cell(bytes,
                               letter == '-' ? tuple::MaybeCell{} : Cell{std::string_view{&letter, 1}});
    return bytes;
  }

  Change sent(Op op, std::string_view letters, std::string_view key = "k") {
    return {.op = op, .partial = letters.contains('-'), .key = key, .after = row(letters)};
  }

  std::string_view document(std::string_view json) {
    return kept_.emplace_back(bson::Builder::from_json(json).value_or(bson::Builder{}).view().bytes());
  }

  Change described(std::string_view description) {
    return {.op = Op::update, .key = "k", .update_description = document(description)};
  }

  std::vector<Patch> of_rows() { return take_patches(changes, &schema, kept_); }
  std::vector<Patch> of_documents() { return take_patches(changes, nullptr, kept_); }

  SourceSchema schema{.columns = {{.id = 1}, {.id = 2}, {.id = 3}}};
  std::vector<Change> changes;

 private:
  std::deque<std::string> kept_;
};

TEST_F(PatchesTest, PartialUpdatesOfARowBecomeOnePatchInWhichTheLatestValuesWin) {
  changes = {sent(Op::update, "ab-"), sent(Op::update, "x--", "other"), sent(Op::update, "c--")};
  const auto patches = of_rows();
  EXPECT_THAT(changes, IsEmpty());
  ASSERT_THAT(patches, SizeIs(2));
  EXPECT_EQ(patches[0].change.after, row("x--"));
  EXPECT_EQ(patches[1].change.after, row("cb-"));
}

TEST_F(PatchesTest, OnlyTheUpdatesAfterARowsLastOtherChangeAreTaken) {
  changes = {sent(Op::update, "a--"), sent(Op::insert, "bcd"), sent(Op::update, "e--")};
  const auto patches = of_rows();
  ASSERT_THAT(changes, SizeIs(2));
  EXPECT_EQ(changes[1].op, Op::insert);
  ASSERT_THAT(patches, SizeIs(1));
  EXPECT_EQ(patches[0].change.after, row("e--"));

  changes = {sent(Op::update, "a--"), {.op = Op::remove, .key = "k"}};
  EXPECT_THAT(of_rows(), IsEmpty());
  EXPECT_THAT(changes, SizeIs(2));
}

TEST_F(PatchesTest, AnUnsentValueThatMayHaveChangedHasToBeRead) {
  schema.columns[2].declaration.has_computed_default = true;
  changes = {sent(Op::update, "ab-")};
  EXPECT_THAT(of_rows(), IsEmpty());
  EXPECT_THAT(changes, SizeIs(1));
}

TEST_F(PatchesTest, ADocumentsPatchHasEachFieldAsItWasLastSetOrRemoved) {
  changes = {described(R"({"updatedFields": {"a": 1, "b": 1}, "removedFields": ["c"]})"),
             described(R"({"updatedFields": {"c": 2}, "removedFields": ["b"]})")};
  const auto patches = of_documents();
  EXPECT_THAT(changes, IsEmpty());
  ASSERT_THAT(patches, SizeIs(1));
  EXPECT_THAT(patches[0].fields, UnorderedElementsAre("a", "b", "c"));
  EXPECT_EQ(patches[0].change.after, document(R"({"c": 2, "a": 1})"));
}

TEST_F(PatchesTest, AChangeInsideAFieldNeedsTheWholeDocument) {
  for (const auto* inside :
       {R"({"updatedFields": {"a.b": 1}})", R"({"updatedFields": {}, "removedFields": ["a.b"]})",
        R"({"updatedFields": {}, "truncatedArrays": [{"field": "a", "newSize": 1}]})"}) {
    changes = {described(inside), described(R"({"updatedFields": {"n": 1}})")};
    const auto patches = of_documents();
    EXPECT_THAT(changes, SizeIs(1)) << inside;
    ASSERT_THAT(patches, SizeIs(1));
    EXPECT_THAT(patches[0].fields, ElementsAre("n"));
  }
}

}  // namespace
}  // namespace logwake
