#pragma once

#include <string>

#include "connectors/mongodb/sink/store.h"
#include "core/sink.h"

namespace logwake::mongodb {

Page read_page(Store& store, const Schema& schema, const std::string& after, const Subset* subset);

}  // namespace logwake::mongodb
