// The fuzz target of the pgoutput decoder, and of what is done with its results. `./dev fuzz` runs it under
// libFuzzer, and the unit tests run it on seeded mutations.

#include "connectors/postgres/source/testing/fuzz.h"

#include <string>

#include "connectors/postgres/big_endian.h"
#include "model/tuple.h"

namespace logwake::postgres::testing {

CatalogLookup fake_catalog() {
  constexpr auto kinds = std::to_underlying(Kind::other) + 1U;
  constexpr auto forms = std::to_underlying(TextFormat::Form::multirange) + 1U;
  static const Hierarchies none;
  return {.type =
              [](std::uint32_t type, std::int32_t /*modifier*/) {
                SourceColumnType found{.column = {.type = {static_cast<Kind>(type % kinds)}}};
                if (type < kinds) return found;
                const auto form = static_cast<TextFormat::Form>(type / kinds % forms);
                found.format = std::make_shared<const TextFormat>(
                    form, type, std::vector{std::make_shared<const TextFormat>()});
                if (form == TextFormat::Form::privilege) found.money_scale = 3;
                return found;
              },
          .later_rename =
              [](std::uint32_t /*type*/, const std::string& label, std::uint32_t transaction) {
                return label.size() % 2 == 0 ? std::nullopt : std::optional{transaction + 1};
              },
          .hierarchies = &none};
}

std::size_t count_changes(std::string_view input) {
  Assembler assembler{{}, fake_catalog()};
  try {
    // A copy of its own, so that a sanitizer sees a read past its end.
    while (!input.empty())
      assembler.add(pgoutput::decode(std::string{take_bytes(input, take<std::uint16_t>(input))}));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): that is the right answer to bad input.
  }
  std::size_t changes = 0;
  std::vector<tuple::MaybeCell> slots;
  for (const auto& entry : assembler.finish().entries) {
    const auto& batch = std::get<Batch>(entry);
    for (const auto& change : batch.changes()) {
      if (!batch.logged_schema()->asks_for_resync) ++changes;
      for (const auto& row : {change.after, change.before}) {
        tuple::split(row.value_or(""), slots);
        if (row && slots.size() != batch.logged_schema()->columns.size())
          throw std::logic_error{"a row does not fit its logged schema"};
      }
    }
  }
  return changes;
}

}  // namespace logwake::postgres::testing

#ifdef LOGWAKE_FUZZER
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  logwake::postgres::testing::count_changes({data, size});
  return 0;
}
#endif
