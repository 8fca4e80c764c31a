#pragma once

// What back ends need of the filter steps' arguments.

#include <vector>

#include "core/math/stencil.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

Stencil sharpen_stencil(const Arguments& arguments);

// A result is the sum of weight * sample, added row by row in a double, over `divisor`.
struct Convolution {
  int rows;
  int columns;
  // Each is an f32, so its product with a sample is exact, and a fused multiply-add changes
  // nothing.
  std::vector<double> weights;
  double divisor = 1;
};

Convolution convolution(const Arguments& arguments);

}  // namespace cytomill
