#pragma once

namespace logwake {

// The libraries look for certificates and plugins where they were built. This tells them, through the
// environment, where those are on this machine. Call it before any thread starts.
void set_library_paths();

}  // namespace logwake
