#include "connectors/mongodb/filter/cases.h"

#include "formats/bson/sorts.h"

namespace logwake::mongodb {

void Cases::add_superset(Sorts sorts, const bson::Builder& condition) {
  add(sorts, condition);
  leaks |= sorts;
}

void Cases::let_through(Sorts sorts) {
  if (sorts != 0) cases.emplace_back(sorts);
  leaks |= sorts;
}

Cases Cases::intersection(const Cases& other) const {
  Cases both{.path = path, .leaks = leaks | other.leaks};
  for (const auto& mine : cases) {
    for (const auto& theirs : other.cases) {
      const Sorts shared = mine.sorts & theirs.sorts;
      if (shared == 0) continue;
      // Where one test lets a sort through, the other's filter alone would take its neighbours untested.
      const bool is_one_sided = mine.filter.takes_all() != theirs.filter.takes_all();
      const Filter guard = is_one_sided ? Filter::on(path, of_type(shared)) : Filter{};
      both.cases.emplace_back(shared, Filter::all_of({mine.filter, theirs.filter, guard}));
    }
  }
  return both;
}

Filter Cases::filter(Sorts held, Sorts absent) const {
  Sorts whole = 0;
  for (const auto& each : cases) whole |= each.filter.takes_all() ? each.sorts : 0;
  std::vector<Filter> alternatives;
  for (const auto& each : cases) {
    if ((each.sorts & ~whole) != 0) alternatives.push_back(each.filter);
  }
  whole &= ~(absent & ~held);
  if (whole != 0) alternatives.push_back(Filter::on(path, of_type(whole)));
  Filter result = Filter::any_of(alternatives);
  result.exact = result.takes_none() || (leaks & held) == 0;
  return result;
}

bson::Builder of_type(Sorts sorts) {
  bson::Builder names;
  for (const auto name : bson::type_names(sorts)) names.push(name);
  return {"$type", names.array()};
}

bson::Builder one_of(const bson::Builder& values) {
  const auto list = values.view();
  if (!list.empty() && ++list.begin() == bson::Document::end()) return {"$eq", list.first()};
  return {"$in", values.array()};
}

std::string_view operator_of(Test::Is is) {
  if (is_upward(is)) return is == Test::Is::above ? "$gt" : "$gte";
  return is == Test::Is::below ? "$lt" : "$lte";
}

}  // namespace logwake::mongodb
