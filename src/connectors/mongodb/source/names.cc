#include "connectors/mongodb/source/names.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <fnmatch.h>

namespace logwake::mongodb {
namespace {

bson::Builder any_of(std::span<const Pattern> patterns, std::string_view database) {
  std::vector<std::string> alternatives;
  for (const auto& pattern : patterns) {
    for (const auto& glob : pattern.globs_in(database)) {
      auto& regex = alternatives.emplace_back();
      for (const char c : glob) {
        if (absl::ascii_ispunct(static_cast<unsigned char>(c))) regex += c == '*' ? '.' : '\\';
        regex += c;
      }
    }
  }
  return {"ns.coll",
          bson::Builder{"$regex", "^(?:" + absl::StrJoin(alternatives, "|") + ")\\z"}.add("$options", "s")};
}

}  // namespace

bool is_internal(std::string_view collection) {
  constexpr std::array globs{"system.*", "tmp.agg_out.*", "tmp?????.convertToCapped.*",
                             "tmp?????.renameCollection", "tmp?????.create"};
  const std::string name{collection};
  return std::ranges::any_of(globs, [&](const char* glob) { return fnmatch(glob, name.c_str(), 0) == 0; });
}

std::string table_id(std::string_view uuid) { return absl::BytesToHexString(uuid); }

std::string uuid_bytes(const std::string& table_id) {
  std::string bytes;
  std::ignore = absl::HexStringToBytes(table_id, &bytes);  // The server refuses what is left of a bad one.
  return bytes;
}

bson::Builder event_filter(const Selection& selection, std::string_view database) {
  if (selection.patterns.empty() && selection.exclusions.empty()) return {};
  bson::Builder selected =
      selection.patterns.empty() ? bson::Builder{} : any_of(selection.patterns, database);
  if (!selection.exclusions.empty()) {
    selected.add("$nor", bson::Builder{}.push(any_of(selection.exclusions, database)).array());
  }
  const auto row_changes = bson::Builder{}.push("insert").push("update").push("replace").push("delete");
  const bson::Builder other_events{"operationType", bson::Builder{"$nin", row_changes.array()}};
  return {"$or", bson::Builder{}.push(selected).push(other_events).array()};
}

}  // namespace logwake::mongodb
