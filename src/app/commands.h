#pragma once

namespace logwake {

// Does what was asked, reports any error, and returns the exit status.
int execute(int argc, const char* const* argv);

}  // namespace logwake
