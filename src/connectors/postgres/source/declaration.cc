#include "connectors/postgres/source/declaration.h"

#include <absl/strings/strip.h>

namespace logwake::postgres {
namespace {

// The text of a constant, as in 7, true or 'a'::text. Debezium ends it at any quote, and keys have to agree.
std::optional<std::string> constant_in(std::string_view expression) {
  if (!absl::ConsumePrefix(&expression, "'")) {
    const bool is_bare = expression.find_first_not_of("0123456789.") == std::string_view::npos;
    return is_bare || expression == "true" || expression == "false" ? std::optional{std::string{expression}}
                                                                    : std::nullopt;
  }
  return std::string{expression.substr(0, expression.find('\''))};
}

}  // namespace

Declaration declaration_of(const AttributeFacts& column) {
  Declaration declaration{
      .type = column.labels.empty() ? "" : "enum", .labels = column.labels, .required = column.required};
  if (column.preset.empty()) return declaration;
  declaration.preset = constant_in(column.preset);
  declaration.has_computed_preset = !declaration.preset;
  return declaration;
}

}  // namespace logwake::postgres
