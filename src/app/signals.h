#pragma once

#include <stop_token>

namespace logwake {

// A token that SIGINT and SIGTERM trip. Call it before starting any thread.
//
// A driver may be blocked on a server that never answers, so the process exits by itself a moment later.
// That is as safe as any crash: nothing counts until the sink has committed it.
std::stop_token stop_on_signal();

}  // namespace logwake
