#pragma once

#include <stop_token>

#include "engine/status/metrics.h"
#include "engine/topics/topic_pipeline.h"

namespace logwake {

// Runs this process's share of the topics until it is stopped. With `once`, its share is all of them, and it
// ends when each has caught up.
//
// Up to `workers` topics run at a time, which bounds memory and connections. More than that take turns, each
// until it has caught up or has had its time. Every turn claims its topic anew in the sink, so it does no
// harm if another process runs the same one for a moment: the later claim wins.
//
// A topic with a fault is paused. With `once`, the result has an error for each that still is.
std::vector<Error> run_topics(const TopicEndpoints& endpoints, const Settings& settings,
                              PipelineMetrics& metrics, const std::stop_token& stop);

}  // namespace logwake
