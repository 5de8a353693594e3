#include "rows/after_images/after_images.h"

#include <gmock/gmock.h>

#include "formats/bson/builder.h"
#include "formats/bson/json.h"
#include "model/read_later_columns.h"
#include "model/tuple.h"

namespace logwake {
namespace {

using testing::ElementsAre;

class AfterImagesTest : public testing::Test {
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

  std::vector<std::string> rows(const std::vector<Change>& changes, const FetchedRows& fetched) {
    return completed_texts(
        *row_after_images(changes, schema, fetched), changes.size(), [](std::string_view cells) {
          std::string letters;
          while (!cells.empty())
            letters += std::get<std::string_view>(tuple::take(cells).value_or(std::string_view{"-"}));
          return letters;
        });
  }

  std::string_view document(std::string_view json) {
    return kept_.emplace_back(bson::Builder::from_json(json).value_or(bson::Builder{}).view().bytes());
  }

  Change setting(const std::string& fields) {
    return {
        .op = Op::update, .key = "k", .update_description = document(R"({"updatedFields":)" + fields + "}")};
  }

  std::vector<std::string> documents(const std::vector<Change>& changes, const FetchedRows& fetched,
                                     const FetchedRows& earlier = {}) {
    return completed_texts(*document_after_images(changes, fetched, earlier), changes.size(),
                           [](std::string_view bytes) {
                             std::string json;
                             append_json(json, bson::Document{bytes}, bson::JsonStyle::exact);
                             return json;
                           });
  }

  SourceSchema schema{.columns = {{.id = 1, .name = "n"}, {.id = 2, .name = "body", .type = {Kind::json}}}};

 private:
  std::vector<std::string> completed_texts(AfterImages& images, std::size_t count,
                                           std::string (*text)(std::string_view)) {
    std::vector<std::string> texts;
    while (texts.size() < count) {
      const Change change = images.complete_next(kept_);
      texts.push_back(change.after ? text(*change.after) : "none");
      for (const auto name : read_later::names(change.read_later))
        texts.back().append(" later:").append(name);
    }
    return texts;
  }

  std::deque<std::string> kept_;
};

TEST_F(AfterImagesTest, AValueThatWasNotSentIsThatOfAnEarlierChange) {
  EXPECT_THAT(
      rows({sent(Op::insert, "0A"), sent(Op::update, "1-"), sent(Op::update, "2B")}, {{"k", {row("2B")}}}),
      ElementsAre("0A", "1A", "2B"));
}

TEST_F(AfterImagesTest, AFetchedValueIsMarkedUnlessNoLaterChangeTouchedIt) {
  const std::vector changes{sent(Op::update, "1-"), sent(Op::update, "2B"), sent(Op::update, "-B")};
  EXPECT_THAT(rows(changes, {{"k", {row("2B"), true}}}), ElementsAre("1B later:body", "2B", "2B"));
  const std::vector untouched{sent(Op::update, "1-"), sent(Op::update, "2-")};
  EXPECT_THAT(rows(untouched, {{"k", {row("2A"), true}}}), ElementsAre("1A", "2A"));
  EXPECT_THAT(rows(untouched, {{"k", {row("3B"), false}}}), ElementsAre("1B later:body", "2B later:body"));
  EXPECT_THAT(rows(untouched, {}), ElementsAre("1-", "2-"));
}

TEST_F(AfterImagesTest, AnotherRowWithTheSameKeyTellsNothing) {
  for (const Change& end : {Change{.op = Op::remove, .key = "k"}, Change{.op = Op::truncate}}) {
    EXPECT_THAT(rows({sent(Op::update, "1-"), end, sent(Op::insert, "2B")}, {{"k", {row("2B"), true}}}),
                ElementsAre("1B later:body", "none", "2B"));
    EXPECT_THAT(rows({sent(Op::update, "1A"), end, sent(Op::insert, "2-")}, {}),
                ElementsAre("1A", "none", "2-"));
  }
}

TEST_F(AfterImagesTest, ARowKeepsItsValuesUnderANewKey) {
  Change arrival = sent(Op::insert, "1-", "new");
  arrival.other_key = "k";
  EXPECT_THAT(rows({sent(Op::insert, "0A"), {.op = Op::remove, .key = "k", .other_key = "new"}, arrival}, {}),
              ElementsAre("0A", "none", "1A"));
}

TEST_F(AfterImagesTest, EditedJsonAndGeneratedColumnsChangeUnsent) {
  std::vector changes{sent(Op::insert, "0A"), sent(Op::update, "1-"), sent(Op::update, "2-")};
  const FetchedRows fetched{{"k", {row("2C"), true}}};
  changes[1].edits_json = changes[2].edits_json = true;
  EXPECT_THAT(rows(changes, fetched), ElementsAre("0A", "1C later:body", "2C"));
  changes[1].edits_json = changes[2].edits_json = false;
  schema.computed = {2};
  EXPECT_THAT(rows(changes, fetched), ElementsAre("0A", "1C later:body", "2C"));
}

TEST_F(AfterImagesTest, DescriptionsAreAppliedToTheDocumentBeforeThem) {
  const std::vector changes{setting(R"({"a": 1})"), setting(R"({"b": 2})")};
  const FetchedRows fetched{{"k", {document(R"({"a": 1, "b": 2})"), true}}};
  EXPECT_THAT(keys_needing_earlier(changes), ElementsAre("k"));
  EXPECT_THAT(documents(changes, fetched, {{"k", {document(R"({"a": 0, "b": 0})"), true}}}),
              ElementsAre(R"({"a":1,"b":0})", R"({"a":1,"b":2})"));
  const Change insert{.op = Op::insert, .key = "k", .after = document(R"({"a": 0})")};
  EXPECT_THAT(documents({insert, changes[0], changes[1]}, {}),
              ElementsAre(R"({"a":0})", R"({"a":1})", R"({"a":1,"b":2})"));
}

TEST_F(AfterImagesTest, ADocumentThatWasReadLaterHasWhatItsUpdateSet) {
  EXPECT_THAT(documents({setting(R"({"a": 1})"), setting(R"({"a": 2})")}, {{"k", {document(R"({"a": 3})")}}}),
              ElementsAre(R"({"a":1} later:after)", R"({"a":2} later:after)"));
}

}  // namespace
}  // namespace logwake
