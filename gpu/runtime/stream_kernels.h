#pragma once

// Copies and clock readings as kernels. Unlike CUDA's own, these share a launch with the steps
// around them.

#include <cstddef>
#include <cstdint>

#include "gpu/runtime/launch_queue.h"

namespace cytomill::gpu {

// Either side may be pinned memory.
struct RowsCopy {
  void* to;
  const void* from;  // Null for zeros.
  std::size_t row_bytes;
  std::size_t rows = 1;
  std::size_t to_stride = 0;
  std::size_t from_stride = 0;
  // If set, `from` starts with a count of the bytes that follow it, and only that much is copied.
  bool is_counted = false;
};

void queue_copy(LaunchQueue& launches, const RowsCopy& copy);

// Stores the GPU's time, in nanoseconds.
void queue_clock_reading(LaunchQueue& launches, std::uint64_t* reading);

}  // namespace cytomill::gpu
