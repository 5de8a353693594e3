#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "engine/status/metrics.h"
#include "model/settings.h"

namespace logwake {

// Runs the pipeline whenever nobody else does: at once if the claim's predecessor is nobody or this process
// itself, and otherwise when the owner's heartbeat has stood still. Once it is replaced, it waits again.
// `claim` follows each takeover.
//
// A missing heartbeat does not prove that the owner is gone, and need not: the sink fences it.
std::vector<Error> stand_by(const Endpoints& endpoints, const Settings& settings, PipelineClaim& claim,
                            PipelineMetrics& metrics, const std::stop_token& stop);

}  // namespace logwake
