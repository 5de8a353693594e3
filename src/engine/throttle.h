#pragma once

#include <functional>
#include <memory>

#include "core/source.h"

namespace logwake {

using SourceFactory = std::function<std::unique_ptr<Source>()>;

// Sources whose scans, all together, read at most this many rows a second. The log and the fetches that it
// needs are not slowed: a source that has to keep its log for a slow reader is not spared.
SourceFactory throttled(SourceFactory open, int rows_a_second, int workers);

}  // namespace logwake
