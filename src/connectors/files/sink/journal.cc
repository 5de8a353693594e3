#include "connectors/files/sink/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/file.h"

namespace logwake::files {

// The members' names are the stored format. Its version is in the entries.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tail, number, bytes, since, lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Journal, owner, entries, tails)

std::optional<Journal> Journal::load(const std::filesystem::path& path) {
  const auto file = File::open_existing(path, O_RDONLY);
  if (!file) return std::nullopt;
  if (file->size() == 0) return Journal{};
  try {
    return nlohmann::json::parse(file->read_all()).get<Journal>();
  } catch (const nlohmann::json::exception& fault) {
    throw Error{Remedy::intervene,
                fmt::format("the stored progress in {} cannot be read: {}", path.string(), fault.what()),
                "check the path; restore it from a backup, or remove it to start over"};
  }
}

void Journal::save(const std::filesystem::path& path) const {
  replace_file(path, nlohmann::json(*this).dump());
}

}  // namespace logwake::files
