#pragma once

// The terms in which this back end's steps state their scratch memory.

#include <algorithm>

#include "pipeline/plan/step_cost.h"

namespace cytomill::cpu {

// Memory that each thread holds.
struct ThreadBytes {
  double each = 0;
  // The total for any number of threads, which is bounded because their bands shrink.
  double most = 0;

  ThreadBytes operator+(const ThreadBytes& other) const {
    return {each + other.each, most + other.most};
  }
};

// As Scratch, with the part that depends on the number of threads set apart.
struct BandScratch {
  double shared_bytes = 0;
  ThreadBytes threads{};
  double bytes_per_object = 0;
};

// The most bytes for each pixel that runs take. A mask has at most half as many runs as pixels.
inline constexpr double kRunBytes = 16;
// The bytes for each pixel that spread() holds, which floods a mask word by word.
inline constexpr double kSpreadBytes = 3;

// A RowRing that holds that many rows of an image.
inline ThreadBytes ring_of(const Shape& shape, int rows) {
  constexpr double kPadding = 256;
  const double pitch = static_cast<double>(shape.stride()) + kPadding;
  return {pitch * std::min(rows, shape.height), 2 * pitch * shape.height};
}

inline BandScratch stencil_scratch(const Step& step) {
  return {.threads = ring_of(step.input_shape(), 3)};
}

}  // namespace cytomill::cpu
