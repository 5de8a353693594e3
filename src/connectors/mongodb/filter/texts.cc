#include "connectors/mongodb/filter/texts.h"

#include <algorithm>
#include <functional>

#include <absl/numeric/int128.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "connectors/mongodb/filter/like.h"
#include "connectors/mongodb/filter/numbers.h"
#include "formats/number.h"
#include "formats/text.h"

namespace logwake::mongodb {
namespace {

constexpr Sorts seldom_text = sorts::values & ~(sorts::string | sorts::object_id);
constexpr std::size_t max_pattern_bytes = 2000;
constexpr std::size_t max_spelled_numbers = 100;

std::optional<std::string> object_id_spelled(std::string_view text) {
  std::string bytes;
  const bool is_one = text.size() == 24 && std::ranges::none_of(text, absl::ascii_isupper);
  return is_one && absl::HexStringToBytes(text, &bytes) ? std::optional{bytes} : std::nullopt;
}

// The least id whose spelling has reached a bound. Ids and their spellings rise together.
std::optional<std::string> first_object_id(const std::function<bool(const std::string&)>& has_reached) {
  const auto spelling = [](absl::uint128 id) {
    return fmt::format("{:08x}{:016x}", absl::Uint128High64(id), absl::Uint128Low64(id));
  };
  absl::uint128 low = 0;
  for (absl::uint128 high = absl::uint128{1} << 96; low < high;) {
    const auto middle = (low + high) / 2;
    has_reached(spelling(middle)) ? high = middle : low = middle + 1;
  }
  return object_id_spelled(spelling(low));
}

// Beside numbers and ObjectIds.
Sorts sorts_spelled(std::string_view text) {
  if (text.starts_with('[')) return sorts::array;
  if (text.starts_with('{')) return sorts::document | sorts::symbol | sorts::other;
  std::string bytes;
  const bool is_uuid = text.size() == 36 && text[8] == '-';
  const bool is_base64 = text.size() % 4 == 0 && absl::Base64Unescape(text, &bytes);
  return (is_uuid || is_base64 ? sorts::binary : 0) |
         (text == "true" || text == "false" ? sorts::boolean : 0) |
         (text.ends_with('Z') && text.contains(':') ? sorts::date : 0);
}

class TextCases {
 public:
  TextCases(Cases& cases, const Test& test, Collation collation)
      : cases_{cases}, test_{test}, collation_{collation} {
    for (const auto& literal : test.literals) texts_.emplace_back(std::get<std::string>(literal));
  }

  void add_equal() {
    // A collation can only make more strings equal. A symbol equals its string under any.
    cases_.add(sorts::string, one_of(strings()));
    cases_.leaks |= sorts::symbol | (collation_ == Collation::simple ? 0 : sorts::string);
    if (has_replacement()) add_malformed();
    if (const auto ids = object_ids(); !ids.view().empty()) cases_.add(sorts::object_id, one_of(ids));
    Sorts others = texts_.size() > max_spelled_numbers && std::ranges::any_of(texts_, number::is_plain)
                       ? sorts::numbers
                       : 0;
    for (const auto text : texts_) {
      others |= sorts_spelled(text);
      if ((others & sorts::numbers) == 0 && number::is_plain(text)) add_numbers_spelled(cases_, text);
    }
    // With no value seen yet, the first one decides the column's type.
    cases_.let_through((test_.subject.held & sorts::values) == 0 ? seldom_text : others);
  }

  void add_unequal() {
    add_bytewise(of_type(sorts::string).add("$nin", strings().array()));
    if (has_replacement()) cases_.leaks |= sorts::string;
    cases_.add(sorts::object_id, of_type(sorts::object_id).add("$nin", object_ids().array()));
    cases_.let_through(seldom_text);
  }

  void add_ordered() {
    const auto bound = texts_.front();
    add_bytewise({operator_of(test_.is), bound});
    if (!std::ranges::all_of(bound, absl::ascii_isascii)) add_malformed();
    const bool is_past = test_.is == Test::Is::above || test_.is == Test::Is::at_most;
    const auto first =
        first_object_id([&](const std::string& id) { return is_past ? id > bound : id >= bound; });
    is_upward(test_.is) ? add_object_ids(first, std::nullopt) : add_object_ids(std::string(12, '\0'), first);
    cases_.let_through(seldom_text);
  }

  void add_like() {
    const auto prefix =
        test_.is == Test::Is::like && !has_replacement() ? prefix_of(texts_.front()) : std::nullopt;
    if (prefix && collation_ == Collation::simple) {
      std::string after = *prefix;
      ++after.back();
      cases_.add(sorts::string, bson::Builder{"$gte", *prefix}.add("$lt", after));
    } else if (texts_.front().size() > max_pattern_bytes) {
      cases_.let_through(sorts::string);
    } else {
      const auto regex = regex_of(texts_.front());
      add_unless(test_.is == Test::Is::like ? "^(?!" + regex + ")" : "^" + regex);
    }
    if (prefix) {
      add_object_ids(
          first_object_id([&](const std::string& id) { return id >= *prefix; }),
          first_object_id([&](const std::string& id) { return id > *prefix && !id.starts_with(*prefix); }));
    }
    cases_.let_through(seldom_text | (prefix ? 0 : sorts::object_id));
  }

 private:
  bson::Builder strings() const {
    bson::Builder values;
    for (const auto text : texts_) values.push(text);
    return values;
  }

  bson::Builder object_ids() const {
    bson::Builder values;
    for (const auto text : texts_) {
      if (const auto id = object_id_spelled(text)) values.push(bson::ObjectId{*id});
    }
    return values;
  }

  void add_object_ids(const std::optional<std::string>& from, const std::optional<std::string>& below) {
    if (!from || from == below) return;
    bson::Builder range{"$gte", bson::ObjectId{*from}};
    if (below) range.add("$lt", bson::ObjectId{*below});
    cases_.add(sorts::object_id, range);
  }

  void add_bytewise(const bson::Builder& condition) {
    if (collation_ == Collation::unknown) {
      cases_.let_through(sorts::string);
      return;
    }
    cases_.add(sorts::string, condition);
    cases_.cases.back().filter.compares_bytes = collation_ == Collation::other;
  }

  // Where a regular expression gives up, as on bytes that are not UTF-8, MongoDB counts no match. So it is
  // only ever used to reject.
  void add_unless(const std::string& regex) {
    cases_.add_superset(
        sorts::string,
        of_type(sorts::string).add("$not", bson::Builder{"$regex", regex}.add("$options", "s")));
  }

  // SQL reads those bytes as U+FFFD.
  void add_malformed() { add_unless("^"); }
  bool has_replacement() const {
    return std::ranges::any_of(texts_, [](auto text) { return text.contains(text::replacement); });
  }

  Cases& cases_;
  const Test& test_;
  Collation collation_;
  std::vector<std::string_view> texts_;
};

}  // namespace

void add_texts(Cases& cases, const Test& test, Collation collation) {
  TextCases texts{cases, test, collation};
  switch (test.is) {
    case Test::Is::in: texts.add_equal(); break;
    case Test::Is::not_in: texts.add_unequal(); break;
    case Test::Is::like:
    case Test::Is::not_like: texts.add_like(); break;
    default: texts.add_ordered();
  }
}

}  // namespace logwake::mongodb
