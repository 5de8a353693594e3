#pragma once

#include <vector>

#include "connectors/mongodb/client.h"
#include "connectors/mongodb/filter/texts.h"
#include "core/source.h"

namespace logwake::mongodb {

struct Collection {
  Discovered discovered;
  bool keeps_images = false;
  Collation collation = Collation::unknown;
  std::string view_on;
  bool computes = false;  // It is a view whose fields may not be those of its collection.
};

// All but the server's internal ones, by name.
std::vector<Collection> list_collections(Client& client);

}  // namespace logwake::mongodb
