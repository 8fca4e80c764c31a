#pragma once

// What back ends need of the filter steps' arguments.

#include <iterator>
#include <type_traits>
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

  // Copies the weights into the middle of a square that is at least as large.
  template <class Square>
  void centre_in(Square& square) const {
    const int side = static_cast<int>(std::size(square));
    for (int i = 0; i < rows * columns; ++i) {
      auto& weight = square[i / columns + (side - rows) / 2][i % columns + (side - columns) / 2];
      weight = static_cast<std::remove_reference_t<decltype(weight)>>(weights[i]);
    }
  }
};

Convolution convolution(const Arguments& arguments);

}  // namespace cytomill
