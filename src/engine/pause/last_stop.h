#pragma once

#include "engine/context.h"

// The error that last ended a process is kept in the sink, for whoever asks later why the pipeline stands
// still.
namespace logwake {

// Does nothing if the sink cannot be written, or the claim fails.
void store_last_stop(const Endpoints& endpoints, const PipelineClaim& claim, const Error& error);

// Marks the stop as over once no table needs a copy, and the pipeline has reached the head that it started
// with.
void end_last_stop(const Context& context, const Position& first_head);

}  // namespace logwake
