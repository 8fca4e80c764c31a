#pragma once

// How many of a Gaussian's rows are computed together.

#include "core/image/shape.h"

namespace cytomill {

// Neighbouring rows' windows overlap, so each load serves this many rows of floats.
inline constexpr int kFloatRowsAtOnce = 4;

constexpr int gaussian_rows_at_once(Type type, int radius) {
  // Under this, copying the rows that were made early costs more than the shared loads save.
  constexpr int kLeastRadius = 16;
  return type == Type::kF32 && radius >= kLeastRadius ? kFloatRowsAtOnce : 1;
}

}  // namespace cytomill
