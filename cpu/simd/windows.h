#pragma once

// The SIMD kernels of the filters that read every sample of a window: median and convolve.

#include <span>

#include "core/image/shape.h"
#include "pipeline/steps/filters.h"

namespace cytomill::cpu::simd {

inline constexpr int kMostMedianSamples = 7 * 7;

// Each makes `count` samples of one row. They hold samples and sums as Sum.
template <class Sum>
struct ConvolveKernels {
  void (*widen)(Type from, const void* samples, int count, Sum* wide);
  // `rows` has one for each of the kernel's, which starts under the kernel's first column.
  void (*convolve)(std::span<const Sum> weights, std::span<const Sum* const> rows, int channels,
                   int count, Sum* sums);
  void (*divide)(const Sum* sums, double divisor, int count, Type to, void* results);
};

// `median` makes `count` samples of one row too.
struct WindowKernels {
  // `places` has a row for each sample of the window, which starts at that sample.
  void (*median)(Type type, std::span<const void* const> places, int count, void* results);

  ConvolveKernels<float> in_floats;
  ConvolveKernels<double> in_doubles;
};

const WindowKernels& windows();

}  // namespace cytomill::cpu::simd
