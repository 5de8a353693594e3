#include <malloc.h>

#include "app/commands.h"

int main(int argc, char** argv) {
  // Buffers of a few megabytes come and go with every batch. Handing each back to the kernel, which then
  // clears its pages again, took a quarter of the time of a copy to files.
  mallopt(M_MMAP_THRESHOLD, 12 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 32 << 20);  // NOLINT(concurrency-mt-unsafe)
  return logwake::execute(argc, argv);
}
