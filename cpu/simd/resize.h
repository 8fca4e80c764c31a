#pragma once

// The SIMD kernels of resize. Each works on one row, and `count` is in samples.

#include <cstdint>

#include "core/image/shape.h"
#include "core/math/resize.h"

namespace cytomill::cpu::simd {

struct ResizeKernels {
  // sums += weight * samples
  void (*add_weighted)(Type type, const void* samples, double weight, int count, double* sums);
  // Gives Resize::result.
  void (*take_results)(const Resize& resize, const double* sums, int count, Type type,
                       void* results);

  // For u8 and u16 that shrink by whole factors. The first is columns += samples, and the second
  // gives each result's weighted sum from its block's columns.
  void (*add_row)(Type type, const void* samples, int count, std::uint32_t* columns);
  void (*sum_blocks)(const Resize& resize, const std::uint32_t* columns, int channels,
                     double* sums);
};

const ResizeKernels& resize();

}  // namespace cytomill::cpu::simd
