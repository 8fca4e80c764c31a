#pragma once

// The SIMD kernels of Gaussian smoothing and morphology.

#include <array>
#include <span>

#include "core/image/shape.h"
#include "cpu/simd/gaussian_rows.h"
#include "pipeline/steps/morphology.h"

namespace cytomill::cpu::simd {

// Each makes `count` samples of one row from the same places in several rows. A filter along a row
// passes that row at several offsets.
struct FilterKernels {
  // The two passes of Smoothing<Sample>, where `type` is that of Sample. There is a row for each
  // tap, and the taps are symmetric.
  using Pass = void (*)(Type type, const void* taps, std::span<const void* const> rows, int count,
                        void* results);
  Pass smooth_to_partials;
  Pass smooth_partials;
  // As smooth_partials on f32, for kFloatRowsAtOnce rows that follow one another. `rows` runs from
  // the top of the first one's window to the bottom of the last one's.
  void (*smooth_float_rows)(const float* taps, std::span<const void* const> rows, int count,
                            std::array<float*, kFloatRowsAtOnce> results);

  // The lowest or highest of three. For a mask, `count` is in words. `results` may be one of them.
  void (*pick)(Type type, Extreme extreme, const void* a, const void* b, const void* c, int count,
               void* results);
};

const FilterKernels& filters();

}  // namespace cytomill::cpu::simd
