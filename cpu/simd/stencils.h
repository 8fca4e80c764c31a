#pragma once

// The SIMD kernels of the 3x3 operators, and of canny.

#include <cstdint>

#include "core/image/shape.h"
#include "core/math/canny.h"
#include "core/math/stencil.h"
#include "pipeline/steps/statistics.h"

namespace cytomill::cpu::simd {

// The rows under a 3x3 operator. Each points to a row's first pixel, and has one more pixel at both
// ends.
struct ThreeRows {
  const void* above;
  const void* level;
  const void* below;
};

// `input` is the shape of the image. Strengths are Gradient<Sample>s.
struct StencilKernels {
  void (*apply)(const Stencil& stencil, const Shape& input, ThreeRows rows, void* results);
  // For u8 and u16: adds what focus reads of its totals, which is the Laplacian's sum and all the
  // squares.
  void (*add_sharpness)(const Shape& input, ThreeRows rows, Totals& totals);
  void (*median)(const Shape& input, ThreeRows rows, void* results);

  void (*find_slopes)(const Shape& input, ThreeRows rows, bool l1, void* strengths,
                      Direction* directions);
  double (*largest_strength)(const Shape& input, const void* strengths);
  // Writes two masks' rows: the ridges above the low threshold, and those above both.
  void (*find_ridges)(const Shape& input, ThreeRows strengths, const Direction* directions,
                      CannyThresholds thresholds, bool l1, std::uint32_t* candidates,
                      std::uint32_t* strong);
};

const StencilKernels& stencils();

}  // namespace cytomill::cpu::simd
