#pragma once

// The SIMD kernels of the box filter.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/image/shape.h"

namespace cytomill::cpu::simd {

// The least and greatest biased exponents among some floats, leaving out zeros.
struct ExponentRange {
  void widen(ExponentRange other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }

  // Whether doubles add or subtract that many such floats, in any order, with no rounding.
  [[nodiscard]] bool adds_exactly(unsigned terms) const {
    constexpr int kSpareBits = 53 - 24;
    return greatest - least + static_cast<int>(std::bit_width(terms)) <= kSpareBits;
  }

  int least = 255;
  int greatest = 0;
};

// Each works on `count` samples of one row.
struct BoxMeanKernels {
  // For u8 and u16. The first adds one row to the columns' sums and takes another away, and the
  // others give BoxMean::result.
  void (*move_window)(Type type, const void* entering, const void* leaving, int count,
                      std::uint32_t* sums);
  void (*take_means)(Type type, int radius, const std::uint64_t* sums, int count, void* results);
  void (*take_small_means)(Type type, int radius, const std::int32_t* sums, int count,
                           void* results);

  // For floats whose sums are exact in doubles.
  ExponentRange (*exponents)(const float* samples, int count);
  void (*move_float_window)(const float* entering, const float* leaving, int count, double* sums);
  // differences = entering - leaving
  void (*subtract_floats)(const float* entering, const float* leaving, int count,
                          double* differences);
  // Gives BoxMean::partial.
  void (*take_float_means)(int radius, const double* sums, int count, float* results);
};

const BoxMeanKernels& box_means();

}  // namespace cytomill::cpu::simd
