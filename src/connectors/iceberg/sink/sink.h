#pragma once

#include <memory>
#include <string>

#include "connectors/iceberg/options.h"
#include "core/sink.h"

namespace logwake::iceberg {

std::unique_ptr<Sink> make_sink(Options options, std::string pipeline);

}  // namespace logwake::iceberg
