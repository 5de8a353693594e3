#include "connectors/mongodb/filter/translate.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_join.h>

#include "connectors/mongodb/filter/numbers.h"
#include "connectors/mongodb/filter/scalars.h"

namespace logwake::mongodb {
namespace {

// The server refuses a command that is nested 200 deep.
constexpr int max_junction_depth = 40;
constexpr std::size_t max_intersected_cases = 64;

Filter untranslated() { return {.exact = false}; }

// The sorts that a column takes as they are.
Sorts own_sorts(Kind kind) {
  using enum Kind;
  if (std::ranges::contains(std::array{int16, int32, int64, float64, decimal}, kind)) return sorts::numbers;
  if (kind == instant || kind == timestamp || kind == date) return sorts::date;
  if (kind == uuid || kind == bytes) return sorts::binary;
  return kind == boolean ? sorts::boolean : sorts::values;
}

// Those of them that a declared type never reads as NULL.
Sorts sure_sorts(Kind kind) {
  switch (kind) {
    case Kind::boolean: return sorts::boolean;
    case Kind::int32: return sorts::int32;
    case Kind::int64: return sorts::int32 | sorts::int64;
    case Kind::float64: return sorts::int32 | sorts::int64 | sorts::real;
    default: return 0;
  }
}

// The field is there, with no array on the way.
Filter reached(const FieldPath& path, const bson::Builder& condition) {
  std::vector parts{Filter::on(dotted(path), condition)};
  for (FieldPath above = path; above.pop_back(), !above.empty();)
    parts.push_back(Filter::on(dotted(above), {"$not", of_type(sorts::array)}));
  return Filter::all_of(parts);
}

// `{a: null}` would not do: it takes an array that holds null, and before MongoDB 8 undefined too.
Filter null_test(const Test& test) {
  const auto& [path, type, declared, held] = test.subject;
  if (!declared || type.kind == Kind::text || type.kind == Kind::json) {
    Filter present = reached(path, of_type(sorts::values));
    if (test.is == Test::Is::not_null) return present;
    if (path.size() > 1) return present.complement();
    // The same, in terms that an index can serve.
    return Filter::any_of(
        {Filter::on(path.front(), {"$exists", false}),
         Filter::on(path.front(), bson::Builder{"$type", "null"}.add("$not", of_type(sorts::array)))});
  }
  const Sorts sure = sure_sorts(type.kind);
  const Sorts castable = own_sorts(type.kind) | sorts::string;
  const auto holds = [&](Sorts sorts) {
    return reached(path, of_type(sorts).add("$not", of_type(sorts::array)));
  };
  if (test.is == Test::Is::null && sure == 0) return untranslated();
  Filter filter = test.is == Test::Is::null ? holds(sure).complement() : holds(castable);
  filter.exact = (castable & ~sure & held) == 0;
  return filter;
}

// Empty for a predicate that is no comparison, or that cannot be translated.
std::optional<Cases> cases_of(const Predicate& predicate, Collation collation) {
  const Test& test = predicate.test;
  const Subject& subject = test.subject;
  if (predicate.form != Predicate::Form::test || test.literals.empty() ||
      nameable(subject.path) != subject.path)
    return std::nullopt;
  Cases cases{.path = dotted(subject.path)};
  const Kind kind = subject.type.kind;
  const Sorts own = own_sorts(kind);
  if (kind == Kind::text) {
    add_texts(cases, test, collation);
  } else if (own == sorts::numbers) {
    add_numbers(cases, test);
  } else if (own == sorts::date) {
    add_dates(cases, test);
  } else if (kind == Kind::boolean) {
    add_booleans(cases, test);
  } else if (kind == Kind::uuid) {
    add_uuids(cases, test);
  } else {
    return std::nullopt;
  }
  // A declared type parses strings. Any other sort would widen an inferred one, and change what the test
  // means.
  cases.let_through((subject.declared ? sorts::string : sorts::values) & ~own);
  return cases;
}

class Translator {
 public:
  explicit Translator(const Terrain& terrain) : terrain_{terrain} {}

  Filter visit(const Predicate& predicate, int depth) const {
    if (depth > max_junction_depth || predicate.form == Predicate::Form::unknown) return untranslated();
    if (predicate.form == Predicate::Form::all) return conjunction(predicate, depth);
    if (predicate.form == Predicate::Form::any) {
      std::vector<Filter> parts;
      for (const auto& part : predicate.parts) parts.push_back(visit(part, depth + 1));
      return Filter::any_of(parts);
    }
    const Test& test = predicate.test;
    if (const auto cases = cases_of(predicate, terrain_.collation)) return finish(*cases, test.subject.held);
    return test.literals.empty() && nameable(test.subject.path) == test.subject.path ? null_test(test)
                                                                                     : untranslated();
  }

  // Of its parts, or of itself alone.
  Filter conjunction(const Predicate& predicate, int depth) const {
    std::vector<const Predicate*> members{&predicate};
    std::vector<std::pair<Cases, Sorts>> fields;
    std::vector<Filter> parts;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Predicate& member = *members[i];
      if (member.form == Predicate::Form::all) {
        for (const auto& part : member.parts) members.push_back(&part);
      } else if (auto cases = cases_of(member, terrain_.collation)) {
        const auto same = std::ranges::find_if(fields, [&](const auto& field) {
          return field.first.path == cases->path &&
                 field.first.cases.size() * cases->cases.size() <= max_intersected_cases;
        });
        if (same != fields.end()) same->first = same->first.intersection(*cases);
        if (same == fields.end()) fields.emplace_back(std::move(*cases), member.test.subject.held);
      } else {
        parts.push_back(visit(member, depth + 1));
      }
    }
    for (const auto& [cases, held] : fields) parts.push_back(finish(cases, held));
    return Filter::all_of(parts);
  }

 private:
  Filter finish(const Cases& cases, Sorts held) const {
    return cases.filter(held, terrain_.flat.contains(cases.path) ? sorts::array | sorts::symbol : 0);
  }

  const Terrain& terrain_;
};

}  // namespace

Filter translate(const Predicate& predicate, const Terrain& terrain) {
  return Translator{terrain}.conjunction(predicate, 0);
}

FieldPath nameable(FieldPath path) {
  const auto is_odd = [](const std::string& name) {
    return name.empty() || name.starts_with('$') || name.contains('.');
  };
  path.erase(std::ranges::find_if(path, is_odd), path.end());
  return path;
}

std::string dotted(const FieldPath& path) { return absl::StrJoin(path, "."); }

}  // namespace logwake::mongodb
