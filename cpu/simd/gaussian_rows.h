#pragma once

// How the cpu back end groups a Gaussian's rows, which the step's cost follows from too.

#include "core/image/shape.h"

namespace cytomill {

// Their windows overlap, so each load serves them all.
inline constexpr int kFloatRowsAtOnce = 4;

constexpr int gaussian_rows_at_once(Type type, int radius) {
  // Under this, copying the rows that were made early costs more than the shared loads save.
  constexpr int kLeastRadius = 16;
  return type == Type::kF32 && radius >= kLeastRadius ? kFloatRowsAtOnce : 1;
}

}  // namespace cytomill
