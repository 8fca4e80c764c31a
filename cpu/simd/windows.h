#pragma once

// The SIMD kernels of the filters that read every sample of a window: median and convolve.

#include <span>

#include "core/image/shape.h"
#include "pipeline/steps/filters.h"

namespace cytomill::cpu::simd {

inline constexpr int kMostMedianSamples = 7 * 7;

// Each makes `count` samples of one row.
struct WindowKernels {
  // `places` has a row for each sample of the window, which starts at that sample.
  void (*median)(Type type, std::span<const void* const> places, int count, void* results);

  void (*to_doubles)(Type from, const void* samples, int count, double* doubles);
  // `rows` has one for each of the kernel's, which starts under the kernel's first column.
  void (*convolve)(const Convolution& kernel, const double* const* rows, int channels, int count,
                   double* sums);
  void (*divide)(const double* sums, double divisor, int count, Type to, void* results);
};

const WindowKernels& windows();

}  // namespace cytomill::cpu::simd
