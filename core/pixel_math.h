#pragma once

// Per-pixel formulas that every back end shares. The build turns off the contraction of a * b + c
// on both the CPU and the GPU, so a float expression rounds the same way on each.

#include <cfloat>
#include <cstdint>
#include <type_traits>

#include "core/host_device.h"

namespace cytomill {

// The border aaa|abcd|ddd.
CYTOMILL_HOST_DEVICE inline int replicate(int index, int size) {
  if (index < 0) return 0;
  return index < size ? index : size - 1;
}

// The border dcb|abcd|cba, folded as often as it takes.
CYTOMILL_HOST_DEVICE inline int reflect(int index, int size) {
  if (index >= 0 && index < size) return index;
  if (size == 1) return 0;
  const int period = 2 * size - 2;
  const int folded = (index < 0 ? -index : index) % period;
  return folded < size ? folded : period - folded;
}

// How every f32 result is stored: overflow saturates, and -0 becomes +0.
CYTOMILL_HOST_DEVICE inline float settle(float value) {
  if (value > FLT_MAX) return FLT_MAX;
  if (value < -FLT_MAX) return -FLT_MAX;
  return value == 0 ? 0.0F : value;
}

// BT.601. Integers use OpenCV's 15-bit weights, and round half up.
template <class Sample>
CYTOMILL_HOST_DEVICE Sample luma(Sample red, Sample green, Sample blue) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return settle(0.299F * red + 0.587F * green + 0.114F * blue);
  } else {
    return static_cast<Sample>((9798U * red + 19235U * green + 3735U * blue + (1U << 14)) >> 15);
  }
}

// The arithmetic of a separable smoothing filter: along rows into `Partial`, then down columns.
// Each pass adds its terms from the first tap to the last. Integer taps add up to 2^kFractionBits,
// so the first pass is exact, and the only rounding (half up) comes at the end.
template <class Sample>
struct Smoothing {
  static constexpr int kFractionBits = 8 * sizeof(Sample);
  using Tap = std::uint32_t;
  using Partial = std::conditional_t<sizeof(Sample) == 1, std::uint16_t, std::uint32_t>;
  using Sum = std::conditional_t<sizeof(Sample) == 1, std::uint32_t, std::uint64_t>;

  CYTOMILL_HOST_DEVICE static Partial partial(Sum sum) { return static_cast<Partial>(sum); }
  CYTOMILL_HOST_DEVICE static Sample result(Sum sum) {
    return static_cast<Sample>((sum + (Sum{1} << (2 * kFractionBits - 1))) >> (2 * kFractionBits));
  }
};

template <>
struct Smoothing<float> {
  using Tap = float;
  using Partial = float;
  using Sum = float;

  CYTOMILL_HOST_DEVICE static float partial(float sum) { return settle(sum); }
  CYTOMILL_HOST_DEVICE static float result(float sum) { return settle(sum); }
};

}  // namespace cytomill
