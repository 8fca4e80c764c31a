#pragma once

// Dividing many doubles by one, and rounding them, without a GPU's slow divisions and conversions.

#include <cmath>
#include <cstdint>

#include "core/math/host_device.h"
#include "core/math/portable.h"

namespace cytomill {

class Divisor {
 public:
  explicit Divisor(double value) : value_(value), reciprocal_(1 / value) {}

  // The product with the reciprocal, corrected by its remainder, has the bits of a real division
  // unless something overflows or underflows.
  [[nodiscard]] CYTOMILL_HOST_DEVICE double divide(double dividend) const {
    const double estimate = dividend * reciprocal_;
    return std::fma(std::fma(-estimate, value_, dividend), reciprocal_, estimate);
  }

 private:
  double value_;
  double reciprocal_;
};

// The nearest whole number, which must fit an int. Ties go to even.
CYTOMILL_HOST_DEVICE inline int nearest_int(double value) {
  return static_cast<int>(same_bits<std::uint64_t>(value + kNoFraction));
}

}  // namespace cytomill
