#pragma once

#include <CLI/CLI.hpp>

namespace logwake {

// Adds `completions SHELL`, which prints a script for whatever commands and options `app` has by then.
void add_completions_command(CLI::App& app);

}  // namespace logwake
