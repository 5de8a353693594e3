#pragma once

#include <string>

#include "base/shell_word.h"
#include "base/table_name.h"

// The commands that errors in several places give as their fix.
namespace logwake {

inline std::string run_resync(const TableName& table) {
  return "run, with the pipeline's file or flags: logwake resync " + shell_word(table.text());
}

inline std::string run_drop_table(const TableName& table) {
  return "run, with the pipeline's file or flags: logwake drop --table " + shell_word(table.text()) +
         "; drop that table in the sink";
}

// With --table, --mode or --read, `drop` would have to read the progress.
inline std::string restore_or_start_over(const std::string& clearing = "drop its tables") {
  return "restore the sink from a backup, or run 'logwake drop' without --table, --mode and --read, and " +
         clearing + " to start over";
}

}  // namespace logwake
