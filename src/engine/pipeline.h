#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "engine/status/metrics.h"
#include "model/settings.h"

namespace logwake {

// Takes the pipeline over from the claim's predecessor, the owner that the checks found, then copies and
// follows until it is stopped or, with `once`, has caught up. Transient faults are retried without end. Once
// it has caught up, it returns an error for each table that is not in sync all the same.
std::vector<Error> run_pipeline(const Endpoints& endpoints, const Settings& settings,
                                const PipelineClaim& claim, PipelineMetrics& metrics,
                                const std::stop_token& stop);

// Returns once every request is carried out and every table is in sync. That is left to the process that runs
// the pipeline. While there is none, this one stands in and catches up with the log. It runs under the last
// owner's name, so that an owner which is only reconnecting can still come back.
void await_requests(const Endpoints& endpoints, const Settings& settings, PipelineMetrics& metrics,
                    const std::stop_token& stop);

}  // namespace logwake
